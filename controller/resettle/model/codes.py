"""The stable codes in reports. Codes may be added, never renamed or removed."""

from typing import Literal

Reason = Literal[
    "PinnedByVolume",
    "DisruptionBudget",
    "NoNodeFits",
    "WouldReturn",
    "Protected",
    "WorkloadUnsettled",
    "Unpredictable",
    "LimitReached",
    "BackingOff",
    "EvictionRefused",
    "NamespaceHeld",
    "NoBetterNode",
    "TakenBack",
    "NotRecorded",
    "Paused",
    "Frozen",
    "OutsideWindow",
    "TeamFreeze",
    "Waiting",
    "SearchStopped",
]

# These reasons keep all of a policy's pods in place.
FreezeReason = Literal["Paused", "Frozen", "OutsideWindow"]

GoalCode = Literal[
    "PendingPods", "NodesToEmpty", "UnevenWorkloads", "PeakLoad", "OverloadedNodes", "PodsOffPreferredNodes"
]

# Most harmful first.
AdviceCode = Literal[
    "StuckOnLostNode",
    "VolumeConflict",
    "SpreadLeavesPending",
    "RoomCanBeMade",
    "NoRoom",
    "CrashLooping",
    "FragileData",
    "SingleZoneData",
    "BudgetNeverAllows",
    "OverlappingBudgets",
    "NodeHeldByVolume",
    "UnevenZones",
    "NoSpread",
    "ImmediateBinding",
    "NoReadinessProbe",
    "MissingRequests",
    "RequestsFarFromUsage",
]
