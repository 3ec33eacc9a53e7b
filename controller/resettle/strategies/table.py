"""Every strategy, under its name in a policy. Where a pod breaks several rules of one tier, the first is reported."""

from typing import Any

from resettle.strategies.base import Strategy
from resettle.strategies.duplicates import DuplicatesStrategy
from resettle.strategies.node_affinity import NodeAffinityStrategy
from resettle.strategies.node_taints import NodeTaintsStrategy
from resettle.strategies.overloaded_nodes import OverloadedNodesStrategy
from resettle.strategies.pending_pods import PendingPodsStrategy
from resettle.strategies.pod_affinity import PodAffinityStrategy
from resettle.strategies.pod_anti_affinity import PodAntiAffinityStrategy
from resettle.strategies.renewals import FailedPodsStrategy, PodLifetimeStrategy, RestartsStrategy
from resettle.strategies.replica_spread import ReplicaSpreadStrategy
from resettle.strategies.topology_spread import TopologySpreadStrategy
from resettle.strategies.underused_nodes import UnderusedNodesStrategy

STRATEGIES: dict[str, type[Strategy[Any]]] = {
    "nodeTaints": NodeTaintsStrategy,
    "nodeAffinity": NodeAffinityStrategy,
    "podAntiAffinity": PodAntiAffinityStrategy,
    "podAffinity": PodAffinityStrategy,
    "topologySpread": TopologySpreadStrategy,
    "replicaSpread": ReplicaSpreadStrategy,
    "duplicates": DuplicatesStrategy,
    "overloadedNodes": OverloadedNodesStrategy,
    "underusedNodes": UnderusedNodesStrategy,
    "pendingPods": PendingPodsStrategy,
    "failedPods": FailedPodsStrategy,
    "restarts": RestartsStrategy,
    "podLifetime": PodLifetimeStrategy,
}
