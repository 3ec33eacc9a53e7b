"""Converts one upstream profile, with its DefaultEvictor, into one of resettle's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from resettle.files.documents import Document
from resettle.model.shapes import SYSTEM_CRITICAL
from resettle.policy.fields import Count, Duration, Foreign, ObjectName
from resettle.policy.strategies import Strategies
from resettle.policy.upstream.plugins import PLUGINS, LowNodeUtilization, Plugin
from resettle.policy.upstream.shared import (
    Arguments,
    LabelSelector,
    Native,
    SelectorText,
    WithEmpties,
    WithLeftovers,
    native_selector,
)
from resettle.policy.validation import validated
from resettle.wording import suggestion

_ON_BY_DEFAULT = {"PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"}

_EVICTOR = "DefaultEvictor"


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
    """Turns the DefaultEvictor's arguments into a scope and protections."""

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


_ARGUMENTS: dict[str, type[Arguments]] = {_EVICTOR: DefaultEvictor, **PLUGINS}
_OPENSHIFT_PLUGINS = {
    "KubevirtMigrationAware": (
        "KubevirtMigrationAware is OpenShift's own plugin, which keeps a virtual machine's pod in place during and "
        "after a live migration. resettle has nothing like it. Leave this profile to OpenShift's descheduler, or "
        "remove the plugin from pluginConfig and plugins, and keep those pods out with the evictor's labelSelector."
    )
}
_UPSTREAM_NAMES = {
    "low": "thresholds",
    "high": "targetThresholds",
    "maxAge": "maxPodLifeTimeSeconds",
    "minAge": "minTimeSinceLastTransitionSeconds",
}


class _PluginSet(WithLeftovers):
    enabled: list[str] = []
    disabled: list[str] = []


class _Plugins(WithLeftovers):
    deschedule: _PluginSet = _PluginSet()
    balance: _PluginSet = _PluginSet()
    filter: _PluginSet = _PluginSet()
    sort: _PluginSet = _PluginSet()
    # Generated files spell these in lower case, and upstream's documentation does not.
    presort: _PluginSet = _PluginSet()
    preevictionfilter: _PluginSet = _PluginSet()
    pre_sort: _PluginSet = _PluginSet()
    pre_eviction_filter: _PluginSet = _PluginSet()


class _PluginConfig(WithLeftovers):
    name: str
    args: dict[str, Any] = {}


class UpstreamProfile(WithLeftovers):
    name: str = Field(default="", max_length=253)
    plugin_config: list[_PluginConfig] = []
    plugins: _Plugins = _Plugins()


@dataclass
class Converted:
    """Holds a profile in resettle's format, with no name."""

    native: Native
    warnings: list[str]
    # The sources of metrics that it reads, each with the arguments that ask for it.
    providers: dict[str, Document] = field(default_factory=dict)


def convert_profile(profile: UpstreamProfile, document: Document) -> Converted:
    configured = _configured(profile, document)
    evictor = configured.pop(_EVICTOR, (DefaultEvictor(), document))[0]
    assert isinstance(evictor, DefaultEvictor)
    strategies: Native = {}
    made = Converted({"strategies": strategies, "scope": evictor.scope(), "protect": evictor.protect()}, [])
    made.warnings += [f"{_EVICTOR}: {text}" for text in evictor.differences()]
    enabled = set(_enabled(profile, document, set(configured), made.warnings))
    for name, (plugin, arguments) in configured.items():
        assert isinstance(plugin, Plugin)
        settings = _settings(plugin, arguments)
        if name not in enabled:
            made.warnings.append(f"{name}: is configured but not enabled, so it does nothing.")
            continue
        made.warnings += [f"{name}: {text}" for text in plugin.differences()]
        if settings is not None:
            strategies[plugin.strategy] = settings
        if isinstance(plugin, LowNodeUtilization) and plugin.provider:
            made.providers[plugin.provider] = arguments
    return made


def _unknown(name: str) -> str:
    if name in _OPENSHIFT_PLUGINS:
        return _OPENSHIFT_PLUGINS[name]
    return f"{name[:60]} is not a known plugin.{suggestion(name, _ARGUMENTS)}"


def _configured(profile: UpstreamProfile, document: Document) -> dict[str, tuple[Arguments, Document]]:
    found: dict[str, tuple[Arguments, Document]] = {}
    for index, config in enumerate(profile.plugin_config):
        entry = document.get("pluginConfig", index)
        if config.name not in _ARGUMENTS:
            raise entry.error(("name",), _unknown(config.name))
        if config.name in found:
            raise entry.error(("name",), f"{config.name} is configured twice in this profile.")
        arguments = entry.get("args")
        found[config.name] = validated(_ARGUMENTS[config.name], arguments, config.args), arguments
    return found


def _enabled(profile: UpstreamProfile, document: Document, configured: set[str], warnings: list[str]) -> Iterator[str]:
    for point, plugins in profile.plugins.model_dump(by_alias=True).items():
        for name in plugins["disabled"]:
            if name == _EVICTOR:
                warnings.append(f"{_EVICTOR}: cannot be disabled, as upstream.")
            elif name in plugins["enabled"]:
                warnings.append(f"{name}: is both enabled and disabled. Upstream runs it; resettle does not.")
            else:
                warnings.append(f"plugins.{point}.disabled: {name[:60]} has no effect, as upstream.")
        for index, name in enumerate(plugins["enabled"]):
            path = ("plugins", point, "enabled", index)
            if name not in _ARGUMENTS:
                raise document.error(path, _unknown(name))
            home = PLUGINS[name].extension_point if name in PLUGINS else "filter"
            if point.lower().endswith("sort"):
                warnings.append(f"plugins.{point}.enabled: {name} has no effect, as upstream.")
            elif point.lower().removeprefix("preeviction") != home:
                raise document.error(path, f"{name} belongs under plugins.{home}. Upstream would skip this profile.")
            elif name != _EVICTOR and name not in configured:
                cause = f"{name} needs an entry in pluginConfig, even with no args. Upstream would skip this profile."
                raise document.error(path, cause)
            elif name not in plugins["disabled"]:
                yield name


def _settings(plugin: Plugin, arguments: Document) -> Native | None:
    """Return the strategy's settings. They are checked here, so that a mistake is told in upstream's words."""
    settings = plugin.settings()
    if settings is None:
        return None
    settings |= {"scope": plugin.scope()}
    try:
        Strategies.model_validate({plugin.strategy: settings})
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        cause = re.sub(r"\w+", lambda word: _UPSTREAM_NAMES.get(word[0], word[0]), cause)
        raise arguments.error((), f"{cause}.") from None
    return settings
