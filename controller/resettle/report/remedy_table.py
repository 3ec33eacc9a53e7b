"""Gives each remedy its sentences, and ranks it by the harm that it can do."""

from enum import IntEnum
from typing import NamedTuple

from resettle.planning.refusal import Refusal, Remedy
from resettle.policy.drain import Flag


class Cost(IntEnum):
    """Ranks what a remedy costs. A report lists the least harmful first."""

    NONE = 0
    WORK = 1  # Someone has to repair or add something.
    RISK = 2  # A safeguard of the policy is lifted.
    OVERRULES_A_TEAM = 3
    DOWNTIME = 4
    LOST_DATA = 5


class Row(NamedTuple):
    cost: Cost
    action: str  # It names no namespace's object, so any team may read it.
    # This template names what is in the way. It is left out for a refusal that lacks one of its facts.
    cause: str = ""


_NO_ROOM = "No node that would do can take a new pod ({rejected})."
_NO_EVICTION = "No eviction is ever allowed by {budget.key:budget}."
_SERVER_SAID = "The API server said: {said}"
_DOWNTIME = "Add a second replica, or accept the downtime."

_BY_SETTING = {
    "allowDowntime": Row(Cost.DOWNTIME, _DOWNTIME, "An only replica that cannot surge is down while it moves."),
    "protect.claims": Row(Cost.RISK, "Let pods with a PersistentVolumeClaim move. Their volumes follow them."),
    "protect.failedBarePods": Row(Cost.RISK, "Remove the failed pods that have no owner. Their logs go with them."),
    "protect.minPodAge": Row(
        Cost.NONE, "Wait until they are older, or lower protect.minPodAge.", "The pods are under {min_age} old."
    ),
    "protect.minReplicas": Row(Cost.RISK, "Let the pods of owners with fewer replicas move."),
    "protect.onlyReplica": Row(Cost.DOWNTIME, _DOWNTIME, "An only replica that cannot surge stays for a soft rule."),
    "protect.priorityThreshold": Row(Cost.RISK, "Raise protect.priorityThreshold, or remove it."),
    "protect.resourceClaims": Row(Cost.RISK, "Let pods with a ResourceClaim move."),
    "protect.storageClasses": Row(
        Cost.RISK,
        "Take the class out of protect.storageClasses.",
        "The pods have claims of {storage_class:StorageClass}.",
    ),
    "protect.systemCritical": Row(Cost.RISK, "Let system-critical pods move."),
    "protect.withoutBudget": Row(Cost.RISK, "Add a PodDisruptionBudget, or let pods move without one."),
}
_BY_REMEDY = {
    Remedy.WAIT: Row(Cost.NONE, "Run again in a while. What is in the way ends by itself."),
    Remedy.RUN_AGAIN: Row(Cost.NONE, "Run again, since this run cannot move them."),
    Remedy.WAIT_FOR_NEW_PODS: Row(Cost.NONE, "Run again once the new pods have been Ready for protect.minPodAge."),
    Remedy.WAIT_FOR_TIME: Row(Cost.NONE, "Run again once the window is open, or the freeze is over."),
    Remedy.EVICT_FOR_NEW_NODE: Row(Cost.NONE, "Wait. A live run moves them one by one, as the autoscaler adds nodes."),
    Remedy.RAISE_LIMIT: Row(Cost.NONE, "Run again, or raise the limit.", "The run has reached {name}."),
    Remedy.RAISE_ZERO_LIMIT: Row(Cost.RISK, "Raise the limit.", "No run moves a pod while {name} is 0."),
    Remedy.ALLOW_MORE_MOVES: Row(Cost.NONE, "Raise the limit, since one run must make all of a pod's room."),
    Remedy.ALLOW_ZERO_BUDGETS: Row(
        Cost.NONE, "A surge can meet such a budget, since the replacement starts first.", _NO_EVICTION
    ),
    Remedy.SURGE: Row(Cost.NONE, "Start each replacement before its pod is evicted. That needs patch on pods."),
    Remedy.STEER: Row(
        Cost.NONE, "Steer replacements to the better nodes with a soft taint. That needs patch on nodes."
    ),
    Remedy.STEER_MORE_NODES: Row(Cost.NONE, "Let steering taint more nodes at once."),
    Remedy.RESUME_STEERING: Row(Cost.NONE, "Run again once pods can be steered. A note says why they cannot."),
    Remedy.ADD_ROOM: Row(Cost.WORK, "Add a node that suits these pods, or make room on one.", _NO_ROOM),
    Remedy.ADD_SECOND_NODE: Row(
        Cost.WORK,
        "Add another node that suits these pods.",
        "The replacement fits on {fitting}, but one node would then have all of a workload's replicas.",
    ),
    Remedy.ADD_USABLE_NODE: Row(
        Cost.WORK,
        "Put that right, or add another node that suits these pods.",
        "The replacement fits on {fitting}, but resettle moves no pod there ({harm}).",
    ),
    Remedy.RECONCILE_STRATEGIES: Row(
        Cost.WORK,
        "Add a node that meets both rules, or take one of the two strategies out of the policy.",
        "The replacement fits on {fitting}, but a move there {harm}.",
    ),
    Remedy.ALLOW_CHANGES: Row(Cost.WORK, "Let resettle patch these pods, or turn surge off.", _SERVER_SAID),
    Remedy.ALLOW_EVICTION: Row(Cost.WORK, "Find the webhook or policy that refuses the eviction.", _SERVER_SAID),
    Remedy.ALLOW_RECORDS: Row(Cost.WORK, "Let resettle create and patch PodMoves.", _SERVER_SAID),
    Remedy.ASK_OPERATOR: Row(Cost.WORK, "Leave the budget as it is, since its operator would undo a change.", "{how}"),
    Remedy.DESCRIBE_NEW_NODES: Row(
        Cost.WORK, "If an autoscaler adds a pool for them, set autoscaler.enabled and autoscaler.nodeLabels.", _NO_ROOM
    ),
    Remedy.FINISH_ROLLOUT: Row(Cost.WORK, "Let the rollout finish, or roll it back."),
    Remedy.RAISE_QUOTA: Row(
        Cost.WORK, "Raise the quota.", "There is no room for {entry} in {quota.key:ResourceQuota}."
    ),
    Remedy.REPAIR_ANNOTATION: Row(
        Cost.WORK, "Correct or remove it.", "resettle cannot read {key:annotation} on {holder.key}."
    ),
    Remedy.REPAIR_BUDGET: Row(
        Cost.WORK, "Correct the budget. Its events say what is wrong.", "No pod is expected by {budget.key:budget}."
    ),
    Remedy.REPAIR_NEW_PODS: Row(Cost.WORK, "Find out why new pods do not run. resettle history shows how they failed."),
    Remedy.REPAIR_NODES: Row(Cost.WORK, "Repair or remove the unhealthy nodes.", "The pods are on {node}."),
    Remedy.REPAIR_OBJECT: Row(
        Cost.WORK,
        "Restore what is missing, or give resettle a readable copy.",
        "resettle cannot find or read {objects}.",
    ),
    Remedy.REPAIR_WORKLOAD: Row(
        Cost.WORK, "Get the workload's other pods Ready.", "resettle waits for {unavailable:pod}."
    ),
    Remedy.WAIT_FOR_BUDGET: Row(
        Cost.WORK, "Get more pods Ready.", "No healthy pod is left to spare in {budget.key:budget}."
    ),
    Remedy.ALLOW_OWNER_KIND: Row(
        Cost.RISK, "Allow that kind of owner, if it replaces an evicted pod.", "The pods belong to {owner.kind:kind}."
    ),
    Remedy.ALLOW_UNPREDICTABLE: Row(Cost.RISK, "Move these pods, although resettle cannot predict where they land."),
    Remedy.DESCRIBE_SCHEDULER: Row(
        Cost.RISK,
        "Describe the scheduler under scheduler.profiles, or take it for the default one.",
        "resettle does not know {scheduler:scheduler}.",
    ),
    Remedy.ENABLE_AUTOSCALER: Row(
        Cost.WORK, "Add a node. If an autoscaler adds nodes, let one pod at a time wait for one.", _NO_ROOM
    ),
    Remedy.END_BACK_OFF: Row(Cost.RISK, "Wait for the workload's back-off to end, or end it."),
    Remedy.END_HOLD: Row(Cost.RISK, "Get new pods to run in the namespace, or end its hold."),
    Remedy.END_PAUSE: Row(Cost.RISK, "Wait for the pause to end, or end it."),
    Remedy.EXPECT_EVERY_ZONE: Row(
        Cost.RISK, "Let pods with zonal volumes wait for a node, if the new pool covers their zones."
    ),
    Remedy.LOWER_CONFIDENCE: Row(
        Cost.RISK, "Accept a chance of a miss. A miss restarts a pod for nothing, and breaks no hard rule."
    ),
    Remedy.MOVE_BY_HAND: Row(Cost.RISK, "Evict these pods yourself, once a better node has a free device."),
    Remedy.PROTECT_ONLY_DATA: Row(Cost.RISK, "Keep a pod for a local volume only if that may hold the last copy."),
    Remedy.REQUEST_EVICTION: Row(
        Cost.RISK, "Create an EvictionRequest for each pod, so that it can hand its work over."
    ),
    Remedy.WIDEN_DESTINATIONS: Row(
        Cost.RISK, "Widen scope.destinations.", "The replacement fits on {fitting}, outside scope.destinations."
    ),
    Remedy.WIDEN_SCOPE: Row(Cost.RISK, "Widen the policy's scope to the other pods of these nodes."),
    Remedy.ALLOW_UNHEALTHY: Row(Cost.OVERRULES_A_TEAM, "Let the budget give up pods that are not Ready."),
    Remedy.CHANGE_JOB: Row(
        Cost.OVERRULES_A_TEAM,
        "Wait for the end, or add a podFailurePolicy that ignores the condition DisruptionTarget.",
        "An eviction might harm {job.key:Job}.",
    ),
    Remedy.KEEP_ONE_BUDGET: Row(
        Cost.OVERRULES_A_TEAM,
        "Narrow or remove budgets until each pod has one.",
        "A pod is covered by {budgets:budget}.",
    ),
    Remedy.LOOSEN_BUDGET: Row(
        Cost.OVERRULES_A_TEAM,
        "Ask the owner to add a replica, or to loosen the budget.",
        _NO_EVICTION,
    ),
    Remedy.MOVE_DATA: Row(
        Cost.OVERRULES_A_TEAM,
        "Move the data yourself, or add a better node where the volume is.",
        "The pods are tied to the data of {claim.key:claim}.",
    ),
    Remedy.MOVE_PODS_TOGETHER: Row(
        Cost.OVERRULES_A_TEAM, "Move these pods yourself, with those that they are tied to."
    ),
    Remedy.OPT_OUT_OF_SURGE: Row(
        Cost.OVERRULES_A_TEAM, "If the extra pod scaled the workload up, annotate it with resettle.dev/surge=false."
    ),
    Remedy.RELAX_OWN_AFFINITY: Row(Cost.OVERRULES_A_TEAM, "Make the pods' affinity to each other a preferred one."),
    Remedy.REMOVE_GATE: Row(Cost.OVERRULES_A_TEAM, "Remove schedulingGates from the pod template."),
    Remedy.REMOVE_NODE_NAME: Row(Cost.OVERRULES_A_TEAM, "Replace nodeName in the pod template with a node affinity."),
    Remedy.REMOVE_OPT_OUT: Row(
        Cost.OVERRULES_A_TEAM, "Ask the owners whether that is still needed.", "The pods opt out with {annotation}."
    ),
    Remedy.REQUIRE_BETTER_NODE: Row(
        Cost.OVERRULES_A_TEAM,
        "Give the pods a required affinity or spread constraint that rules this out.",
        "The scheduler may choose a node that is no better, such as {node}.",
    ),
    Remedy.SET_RESOURCES: Row(
        Cost.OVERRULES_A_TEAM,
        "Set that in the pod template.",
        "A new pod must set {entry} for {quota.key:ResourceQuota}.",
    ),
    Remedy.UPDATE_POD: Row(Cost.OVERRULES_A_TEAM, "Update the StatefulSet's pods first, since an eviction would too."),
    Remedy.USE_PERSISTENT_VOLUME: Row(
        Cost.OVERRULES_A_TEAM, "Mount the disk through a PersistentVolume with node affinity."
    ),
    Remedy.ADD_OWNER: Row(Cost.DOWNTIME, "Put these pods under a controller, or delete them yourself."),
    Remedy.MARK_VOLUME_DISPOSABLE: Row(
        Cost.LOST_DATA,
        "Check each volume, and give up those that you can do without.",
        "A local volume may hold the last copy of some data.",
    ),
}
# Each sentence follows the name of its flag.
_BY_FLAG = {
    Flag.ALLOW_DOWNTIME: Row(Cost.DOWNTIME, "evicts such pods first, although their workloads may then be down"),
    Flag.ALLOW_UNPREDICTABLE: Row(Cost.RISK, "moves such pods, although resettle cannot tell where they will land"),
    Flag.DELETE_EMPTYDIR_DATA: Row(Cost.LOST_DATA, "moves such pods, and loses that data"),
    Flag.FORCE: Row(Cost.DOWNTIME, "evicts such pods all the same, as kubectl drain --force does"),
    Flag.IGNORE_OPT_OUTS: Row(Cost.OVERRULES_A_TEAM, "moves such pods against their owners' wish"),
    Flag.IGNORE_PAUSE: Row(Cost.RISK, "drains although resettle is paused"),
    Flag.LEAVE_HOSTPATH_DATA: Row(Cost.LOST_DATA, "moves such pods, and leaves that data on the node"),
    Flag.WAIT_FOR_AUTOSCALER: Row(Cost.RISK, "moves such pods one at a time, if an autoscaler adds nodes for them"),
}
_OWN_POD_IS_PENDING = Row(Cost.WORK, "Make room for the workload's Pending pods.")


def row_of(refusal: Refusal) -> Row:
    setting = refusal.setting.path if refusal.setting else ""
    if refusal.remedy is Remedy.ADD_FLAG:
        row = _BY_FLAG[Flag(setting)]
        return Row(row.cost, f"{setting} {row.action}.")
    if refusal.remedy is Remedy.ADD_ROOM and refusal.reason == "WorkloadUnsettled":
        return _OWN_POD_IS_PENDING
    return _BY_SETTING.get(setting) or _BY_REMEDY[refusal.remedy]
