"""The DefaultEvictor's arguments, which become a scope and protections."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from resettle.model.shapes import SYSTEM_CRITICAL
from resettle.policy.fields import Count, Duration, Foreign, ObjectName
from resettle.policy.upstream.shared import Arguments, LabelSelector, Native, SelectorText, WithEmpties, native_selector

_ON_BY_DEFAULT = {"PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"}


class _PriorityThreshold(WithEmpties):
    value: Annotated[int, Field(ge=-(2**31), le=SYSTEM_CRITICAL)] | None = None
    name: Annotated[str, Field(max_length=253)] = ""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if self.value is not None and self.name:
            raise ValueError("set either value or name")
        return self

    def native(self) -> Native | None:
        if self.name:
            return {"className": self.name}
        if self.value is not None:
            return {"value": self.value}
        return None


class _StorageClass(Foreign):
    name: ObjectName


class _PodsWithPvc(WithEmpties):
    protected_storage_classes: list[_StorageClass] = []


class _Config(WithEmpties):
    pods_with_pvc: _PodsWithPvc = Field(default=_PodsWithPvc(), alias="PodsWithPVC")


class _PodProtections(WithEmpties):
    extra_enabled: list[Literal["PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims"]] = []
    default_disabled: list[
        Literal["PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"]
    ] = []
    config: _Config = _Config()


class DefaultEvictor(Arguments):
    node_selector: SelectorText = ""
    label_selector: LabelSelector = LabelSelector()
    namespace_label_selector: LabelSelector = LabelSelector()
    priority_threshold: _PriorityThreshold = _PriorityThreshold()
    node_fit: bool = False
    min_replicas: Count = 0
    min_pod_age: Duration = "0s"
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = ""
    pod_protections: _PodProtections = _PodProtections()
    # The deprecated spellings of podProtections.
    evict_local_storage_pods: bool = False
    evict_daemon_set_pods: bool = False
    evict_system_critical_pods: bool = False
    evict_failed_bare_pods: bool = False
    ignore_pvc_pods: bool = False
    ignore_pods_without_pdb: bool = Field(default=False, alias="ignorePodsWithoutPDB")

    @model_validator(mode="after")
    def _one_style(self) -> Self:
        if self._toggled_by_flags and self._toggled_by_lists:
            raise ValueError("deprecated fields such as evictLocalStoragePods cannot be mixed with podProtections")
        return self

    @property
    def _toggled_by_flags(self) -> set[str]:
        flags = {
            "PodsWithLocalStorage": self.evict_local_storage_pods,
            "DaemonSetPods": self.evict_daemon_set_pods,
            "SystemCriticalPods": self.evict_system_critical_pods,
            "FailedBarePods": self.evict_failed_bare_pods,
            "PodsWithPVC": self.ignore_pvc_pods,
            "PodsWithoutPDB": self.ignore_pods_without_pdb,
        }
        return {name for name, given in flags.items() if given}

    @property
    def _toggled_by_lists(self) -> set[str]:
        return {*self.pod_protections.extra_enabled, *self.pod_protections.default_disabled}

    @property
    def _protections(self) -> set[str]:
        return _ON_BY_DEFAULT ^ (self._toggled_by_flags | self._toggled_by_lists)

    @property
    def _classes(self) -> list[str]:
        return [each.name for each in self.pod_protections.config.pods_with_pvc.protected_storage_classes]

    def scope(self) -> Native:
        return {
            "namespaces": self.namespace_label_selector.native(),
            "pods": self.label_selector.native(),
            "destinations": native_selector(self.node_selector),
        }

    def protect(self) -> Native:
        on = self._protections
        return {
            "minPodAge": self.min_pod_age,
            "allowOwnerKinds": ["*"] if "DaemonSetPods" in on else ["*", "DaemonSet"],
            "systemCritical": "SystemCriticalPods" in on,
            "priorityThreshold": self.priority_threshold.native() if "SystemCriticalPods" in on else None,
            "localStorage": "Any" if "PodsWithLocalStorage" in on else "None",
            "claims": "PodsWithPVC" in on and not self._classes,
            "storageClasses": self._classes if "PodsWithPVC" in on else [],
            "resourceClaims": "PodsWithResourceClaims" in on,
            "withoutBudget": "PodsWithoutPDB" in on,
            "minReplicas": self.min_replicas,
            "onlyReplica": False,
            "failedBarePods": "FailedBarePods" in on,
        }

    def differences(self) -> Iterator[str]:
        on = self._protections
        if not self.node_fit:
            yield "nodeFit is off, but resettle always checks that the replacement fits."
        if self.node_selector:
            yield "nodeSelector limits where replacements may land, with or without nodeFit."
        if self.no_eviction_policy == "Preferred":
            yield "noEvictionPolicy is Preferred, but a pod marked prefer-no-eviction always stays."
        if "DaemonSetPods" not in on:
            yield "DaemonSet pods may be replaced where they are, but are never moved."
        if "SystemCriticalPods" not in on and self.priority_threshold.native():
            yield "priorityThreshold has no effect while system-critical pods may be evicted, as upstream."
        if "PodsWithPVC" not in on and self._classes:
            yield "protectedStorageClasses has no effect unless extraEnabled has PodsWithPVC, as upstream."
