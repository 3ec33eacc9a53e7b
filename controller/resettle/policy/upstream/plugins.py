"""The arguments of each upstream plugin, and the strategy that they become."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from resettle.policy.fields import Count, Foreign, KindName, Name, Positive, TaintName
from resettle.policy.strategies import Thresholds
from resettle.policy.upstream.shared import (
    Arguments,
    IncludeOrExclude,
    LabelSelector,
    Namespaces,
    Native,
    Seconds,
    WithEmpties,
    WithLeftovers,
    native_duration,
)
from resettle.policy.warnings import NEEDS_PACKING


class Plugin(Arguments):
    strategy: ClassVar[str]
    extension_point: ClassVar[str] = "deschedule"

    @abstractmethod
    def scope(self) -> Native: ...

    def settings(self) -> Native | None:
        """None if the arguments leave the plugin nothing to do."""
        return {}


class _Namespaced(Plugin):
    namespaces: Namespaces = Namespaces()

    def scope(self) -> Native:
        return {"namespaces": self.namespaces.native()}

    def differences(self) -> Iterator[str]:
        return self.namespaces.differences()


class _Selecting(_Namespaced):
    label_selector: LabelSelector = LabelSelector()

    def scope(self) -> Native:
        return super().scope() | {"pods": self.label_selector.native()}


class _TopologySpread(_Selecting):
    strategy = "topologySpread"
    extension_point = "balance"
    constraints: list[Literal["DoNotSchedule", "ScheduleAnyway"]] = []
    topology_balance_node_fit: bool = True

    def settings(self) -> Native:
        hard = "DoNotSchedule" in self.constraints or not self.constraints
        return {"hard": hard, "soft": "ScheduleAnyway" in self.constraints}

    def differences(self) -> Iterator[str]:
        yield from super().differences()
        if not self.topology_balance_node_fit:
            yield (
                "topologyBalanceNodeFit is off, but resettle always checks that the replacement fits. If it is off so "
                "that a node autoscaler adds a node, convert the policy and set spec.autoscaler.enabled: true."
            )


_AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
]


class _NodeAffinity(_Selecting):
    strategy = "nodeAffinity"
    node_affinity_type: Annotated[list[_AffinityType], Field(min_length=1)]

    def _enforces(self, kind: str) -> bool:
        return any(given.startswith(kind) for given in self.node_affinity_type)

    def settings(self) -> Native:
        return {kind: self._enforces(kind) for kind in ("required", "preferred")}

    def differences(self) -> Iterator[str]:
        yield from super().differences()
        if self._enforces("required"):
            yield "a pod's nodeSelector is enforced too, where upstream looks only at pods with node affinity."


class _PodAffinity(_Selecting):
    strategy = "podAffinity"


class _PodAntiAffinity(_Selecting):
    strategy = "podAntiAffinity"


class _NodeTaints(_Selecting):
    strategy = "nodeTaints"
    include_prefer_no_schedule: bool = False
    excluded_taints: list[TaintName] = []
    included_taints: list[TaintName] | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        if self.excluded_taints and self.included_taints:
            raise ValueError("set either includedTaints or excludedTaints")
        return self

    def settings(self) -> Native | None:
        if self.included_taints == []:
            return None
        soft = self.include_prefer_no_schedule
        return {"preferNoSchedule": soft, "include": self.included_taints, "exclude": self.excluded_taints}

    def differences(self) -> Iterator[str]:
        yield from super().differences()
        if self.included_taints == []:
            yield "includedTaints is empty, so no taint counts, as upstream."
        else:
            yield "cordons, node-condition taints and autoscalers' taints move no pod."


class _Duplicates(_Namespaced):
    strategy = "duplicates"
    extension_point = "balance"
    exclude_owner_kinds: list[KindName] = []

    def settings(self) -> Native:
        return {"excludeOwnerKinds": self.exclude_owner_kinds}


class _Utilization(Plugin):
    extension_point = "balance"
    thresholds: Thresholds
    number_of_nodes: Annotated[int, Field(ge=0, lt=2**30)] = 0
    evictable_namespaces: Namespaces = Namespaces()

    @model_validator(mode="after")
    def _excludes_only(self) -> Self:
        if self.evictable_namespaces.include:
            raise ValueError("evictableNamespaces takes only exclude")
        return self

    def scope(self) -> Native:
        return {"namespaces": self.evictable_namespaces.native()}

    def settings(self) -> Native:
        # Upstream acts when there are more than numberOfNodes.
        return {"low": self.thresholds, "minUnderusedNodes": self.number_of_nodes + 1}


class _Query(Foreign):
    query: Annotated[str, Field(min_length=1)]


class _MetricsUtilization(WithLeftovers):
    metrics_server: bool = False
    source: Literal["", "KubernetesMetrics", "Prometheus"] = ""
    prometheus: _Query | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.metrics_server == bool(self.source):
            raise ValueError("set either source or metricsServer")
        if (self.source == "Prometheus") != (self.prometheus is not None):
            raise ValueError("prometheus.query and source: Prometheus go together")
        return self


class _EvictionLimits(WithEmpties):
    node: Count | None = None


class LowNodeUtilization(_Utilization):
    strategy = "overloadedNodes"
    target_thresholds: Thresholds
    use_deviation_thresholds: bool = False
    metrics_utilization: _MetricsUtilization | None = None
    eviction_limits: _EvictionLimits = _EvictionLimits()

    @property
    def provider(self) -> str | None:
        """The entry of metricsProviders that it reads."""
        return (self.metrics_utilization.source or "KubernetesMetrics") if self.metrics_utilization else None

    def settings(self) -> Native:
        query = self.metrics_utilization.prometheus if self.metrics_utilization else None
        if query:
            source = "Prometheus"
        elif self.provider:
            source = "MetricsServer"
        else:
            source = "Requests"
        return super().settings() | {
            "high": self.target_thresholds,
            "deviation": self.use_deviation_thresholds,
            "perNode": self.eviction_limits.node,
            "source": source,
            "query": query.query if query else None,
        }


class _HighNodeUtilization(_Utilization):
    strategy = "underusedNodes"
    eviction_modes: list[Literal["OnlyThresholdingResources"]] = []

    def settings(self) -> Native:
        return super().settings() | {"onlyPodsRequesting": bool(self.eviction_modes)}

    def differences(self) -> Iterator[str]:
        yield f"a node is emptied only if all its pods can leave for good. {NEEDS_PACKING}"


class _OwnerKinds(IncludeOrExclude):
    exclude: list[KindName] = []


class _Condition(Foreign):
    type: str = ""
    status: str = ""
    reason: str = ""
    min_time_since_last_transition_seconds: Seconds | None = None

    def native(self) -> Native:
        seconds = self.min_time_since_last_transition_seconds
        age = None if seconds is None else native_duration(seconds)
        return {"type": self.type, "status": self.status, "reason": self.reason, "minAge": age}


class _PodLifeTime(_Selecting):
    strategy = "podLifetime"
    owner_kinds: _OwnerKinds = _OwnerKinds()
    max_pod_life_time_seconds: Seconds | None = None
    states: list[Name] = []
    conditions: list[_Condition] = []
    exit_codes: list[int] = []
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def differences(self) -> Iterator[str]:
        yield from super().differences()
        if not (self.states or self.conditions or self.exit_codes):
            yield "age alone removes no finished pod. Name Succeeded or Failed under states to remove those."

    def settings(self) -> Native:
        seconds = self.max_pod_life_time_seconds
        return {
            "maxAge": None if seconds is None else native_duration(seconds),
            "states": self.states,
            "conditions": [condition.native() for condition in self.conditions],
            "exitCodes": self.exit_codes,
            "ownerKinds": self.owner_kinds.include,
            "excludeOwnerKinds": self.owner_kinds.exclude,
            "initContainers": self.including_init_containers,
            "ephemeralContainers": self.including_ephemeral_containers,
        }


class _TooManyRestarts(_Selecting):
    strategy = "restarts"
    pod_restart_threshold: Positive
    including_init_containers: bool = False
    states: list[Literal["Running", "CrashLoopBackOff"]] = []

    def settings(self) -> Native:
        init = self.including_init_containers
        return {"threshold": self.pod_restart_threshold, "states": list(self.states), "initContainers": init}


class _FailedPods(_Selecting):
    strategy = "failedPods"
    exclude_owner_kinds: list[KindName] = []
    min_pod_lifetime_seconds: Seconds = 3600
    reasons: list[Name] = []
    exit_codes: list[int] = []
    including_init_containers: bool = False

    def settings(self) -> Native:
        return {
            "minAge": native_duration(self.min_pod_lifetime_seconds),
            "reasons": self.reasons,
            "exitCodes": self.exit_codes,
            "excludeOwnerKinds": self.exclude_owner_kinds,
            "initContainers": self.including_init_containers,
        }


PLUGINS: dict[str, type[Plugin]] = {
    "RemovePodsViolatingTopologySpreadConstraint": _TopologySpread,
    "RemovePodsViolatingNodeAffinity": _NodeAffinity,
    "RemovePodsViolatingInterPodAffinity": _PodAffinity,  # Ours: upstream has no such plugin.
    "RemovePodsViolatingInterPodAntiAffinity": _PodAntiAffinity,
    "RemovePodsViolatingNodeTaints": _NodeTaints,
    "RemoveDuplicates": _Duplicates,
    "LowNodeUtilization": LowNodeUtilization,
    "HighNodeUtilization": _HighNodeUtilization,
    "PodLifeTime": _PodLifeTime,
    "RemovePodsHavingTooManyRestarts": _TooManyRestarts,
    "RemoveFailedPods": _FailedPods,
}
