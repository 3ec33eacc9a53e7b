"""Reads a KubeSchedulerConfiguration into a policy's description of the scheduler."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from resettle.errors import InputError
from resettle.files.documents import Document, read_documents
from resettle.policy.fields import Foreign, LabelKey, Name
from resettle.policy.introspection import fields_of
from resettle.policy.scheduler import DefaultConstraint, Scheduler, ShapePoint, Weight, Weights
from resettle.policy.validation import validated
from resettle.wording import listed, printable

_KIND = "KubeSchedulerConfiguration"
_SCORES = {name[0].upper() + name[1:]: name for name in fields_of(Weights)}
_FILTERS = {
    *("NodeUnschedulable", "NodeName", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit"),
    *("VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity"),
}
_BUILT_IN = {
    *_SCORES,
    *_FILTERS,
    *("SchedulingGates", "PrioritySort", "DefaultPreemption", "DefaultBinder", "DynamicResources"),
    *("EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits"),
    *("NodeDeclaredFeatures", "DeferredPodScheduling"),
    # These concern only pods in a group, which are never predicted.
    *("GangScheduling", "TopologyPlacementGenerator", "PodGroupPodsCount"),
}
_Percentage = Annotated[int, Field(ge=0, le=100)]


class PluginArguments(Foreign):
    """Turns the arguments of one of kube-scheduler's plugins into fields of a scheduler profile."""

    api_version: str = ""
    kind: str = ""

    @abstractmethod
    def described(self) -> dict[str, Any]: ...

    def differences(self) -> Iterator[str]:
        return iter(())


class _Resource(Foreign):
    name: Name
    weight: Annotated[int, Field(ge=0, le=100)] = 1


class _Ratio(Foreign):
    shape: list[ShapePoint] = []


class _Scoring(Foreign):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: list[_Resource] = []
    requested_to_capacity_ratio: _Ratio = _Ratio()


class _NodeResourcesFit(PluginArguments):
    scoring_strategy: _Scoring = _Scoring()
    ignored_resources: list[str] = []
    ignored_resource_groups: list[str] = []

    def described(self) -> dict[str, Any]:
        given = self.scoring_strategy
        shape = given.requested_to_capacity_ratio.shape if given.type == "RequestedToCapacityRatio" else []
        resources = {resource.name: resource.weight or 1 for resource in given.resources}
        return {"scoringStrategy": {"type": given.type, "resources": resources or None, "shape": shape}}

    def differences(self) -> Iterator[str]:
        if self.ignored_resources or self.ignored_resource_groups:
            yield "resettle still checks that ignored resources fit, so pods that request them may stay."


class _BalancedAllocation(PluginArguments):
    resources: list[_Resource] = []

    def described(self) -> dict[str, Any]:
        return {"balancedResources": [resource.name for resource in self.resources]} if self.resources else {}


class _Constraint(Foreign, DefaultConstraint):
    pass


class _PodTopologySpread(PluginArguments):
    default_constraints: list[_Constraint] = []
    defaulting_type: Literal["System", "List"] = "System"

    @model_validator(mode="after")
    def _listed(self) -> Self:
        if self.default_constraints and self.defaulting_type != "List":
            raise ValueError("defaultConstraints needs defaultingType: List")
        return self

    def described(self) -> dict[str, Any]:
        constraints = [constraint.model_dump(by_alias=True) for constraint in self.default_constraints]
        return {"defaultConstraints": constraints} if self.defaulting_type == "List" else {}


class _InterPodAffinity(PluginArguments):
    hard_pod_affinity_weight: Annotated[int, Field(ge=0, le=100)] = 1
    ignore_preferred_terms_of_existing_pods: bool = False

    def described(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude={"api_version", "kind"})


class _Requirement(Foreign):
    key: LabelKey
    operator: str
    values: list[str] = []


class _Term(Foreign):
    match_expressions: list[_Requirement] = []
    match_fields: list[object] = []


class _Terms(Foreign):
    node_selector_terms: list[_Term] = []


class _AddedAffinity(Foreign):
    required: _Terms = Field(default=_Terms(), alias="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: list[object] = Field(default=[], alias="preferredDuringSchedulingIgnoredDuringExecution")


class _NodeAffinity(PluginArguments):
    added_affinity: _AddedAffinity = _AddedAffinity()

    @model_validator(mode="after")
    def _expressible(self) -> Self:
        # Leaving a requirement out would let a plan count on nodes that the scheduler never uses.
        terms = self.added_affinity.required.node_selector_terms
        rules = [rule for term in terms for rule in term.match_expressions]
        simple = all(rule.operator == "In" for rule in rules) and len({rule.key for rule in rules}) == len(rules)
        if terms and (len(terms) > 1 or terms[0].match_fields or not rules or not simple):
            raise ValueError("a required addedAffinity can be modelled only as one term of In expressions, one a key")
        return self

    def described(self) -> dict[str, Any]:
        terms = self.added_affinity.required.node_selector_terms
        selector = {"nodeSelector": {rule.key: rule.values for term in terms for rule in term.match_expressions}}
        return {**selector, "scoresKnown": False} if self.added_affinity.preferred else selector

    def differences(self) -> Iterator[str]:
        if self.added_affinity.preferred:
            yield "a preferred addedAffinity cannot be modelled."


class _VolumeBinding(PluginArguments):
    bind_timeout_seconds: object = None
    shape: list[ShapePoint] = []

    def described(self) -> dict[str, Any]:
        return {"storageCapacityShape": self.shape} if self.shape else {}


ARGUMENTS: dict[str, type[PluginArguments]] = {
    "NodeResourcesFit": _NodeResourcesFit,
    "NodeResourcesBalancedAllocation": _BalancedAllocation,
    "PodTopologySpread": _PodTopologySpread,
    "InterPodAffinity": _InterPodAffinity,
    "NodeAffinity": _NodeAffinity,
    "VolumeBinding": _VolumeBinding,
}


class _Plugin(Foreign):
    name: Name
    weight: Weight = 0


class _PluginSet(Foreign):
    enabled: list[_Plugin] = []
    disabled: list[_Plugin] = []

    def turns_off(self, name: str) -> bool:
        return any(plugin.name in ("*", name) for plugin in self.disabled)

    def weight(self, name: str) -> int | None:
        """A plugin that is listed with no weight has 1, not its default."""
        return next((plugin.weight or 1 for plugin in self.enabled if plugin.name == name), None)


class _PluginConfig(Foreign):
    name: Name
    args: dict[str, Any] = {}


_Point = Literal[
    "multiPoint",
    "preEnqueue",
    "queueSort",
    "preFilter",
    "filter",
    "postFilter",
    "preScore",
    "score",
    "reserve",
    "permit",
    "preBind",
    "bind",
    "postBind",
    "placementGenerate",
    "placementScore",
    "podGroupPostFilter",
]


class _Profile(Foreign):
    scheduler_name: Name = "default-scheduler"
    percentage_of_nodes_to_score: _Percentage | None = None
    plugins: dict[_Point, _PluginSet | None] = {}
    plugin_config: list[_PluginConfig] = []

    def weight(self, point: _Point, name: str, default: int) -> int:
        """0 if the plugin does not run at this extension point."""
        for plugins in (self.plugins.get(point), self.plugins.get("multiPoint")):
            if not plugins:
                continue
            if weight := plugins.weight(name):
                return weight
            if plugins.turns_off(name):
                return 0
        return default


class _Extender(Foreign):
    model_config = ConfigDict(extra="allow")

    prioritize_verb: str = ""


class _Configuration(Foreign):
    api_version: Literal["kubescheduler.config.k8s.io/v1"]
    kind: str
    profiles: list[_Profile] = []
    extenders: list[_Extender] = []
    percentage_of_nodes_to_score: _Percentage = 0
    # These do not bear on where a pod lands.
    parallelism: object = None
    leader_election: object = None
    client_connection: object = None
    enable_profiling: object = None
    enable_contention_profiling: object = None
    pod_initial_backoff_seconds: object = None
    pod_max_backoff_seconds: object = None
    delay_cache_until_active: object = None


def load_scheduler_config(data: bytes, source: str) -> tuple[Scheduler, list[str]]:
    """Reads it bare or from its ConfigMap. Also gives a warning for each setting that cannot be modelled."""
    found = list(_configurations(read_documents(data, source)))
    if len(found) != 1:
        raise InputError(f"{source}: has {'more than one' if found else 'no'} {_KIND}.")
    document = found[0]
    if document.string("apiVersion") == "kubescheduler.config.k8s.io/v1beta3":
        cause = "v1beta3 is not supported, as kube-scheduler dropped it in 1.29."
        raise document.error(("apiVersion",), f"{cause} Change it to kubescheduler.config.k8s.io/v1.")
    given = validated(_Configuration, document, document.value)
    warnings = ["an extender may rule out nodes that resettle counts on."] if given.extenders else []
    profiles = []
    for index, profile in enumerate(given.profiles or [_Profile()]):
        notes: list[str] = []
        part = document.get("profiles", index) if given.profiles else document
        profiles.append(_described(given, profile, part, notes))
        warnings += [f"{profile.scheduler_name}: {note}" for note in notes]
    settings = {"profiles": profiles}
    scheduler = validated(Scheduler, Document(settings, source), settings)
    return scheduler, [printable(f"{source}: {warning}") for warning in warnings]


def _configurations(documents: list[Document], outermost: bool = True) -> Iterator[Document]:
    for document in documents:
        value = document.value if isinstance(document.value, dict) else {}
        if value.get("kind") == _KIND:
            yield document
        elif value.get("kind") == "ConfigMap" and outermost and isinstance(value.get("data"), dict):
            for key, text in value["data"].items():
                if isinstance(text, str) and _KIND in text:
                    yield from _configurations(document.embedded("data", key), outermost=False)


def _described(given: _Configuration, profile: _Profile, document: Document, notes: list[str]) -> dict[str, Any]:
    defaults = fields_of(Weights)
    percentage = profile.percentage_of_nodes_to_score
    described: dict[str, Any] = {
        "schedulerName": profile.scheduler_name,
        "percentageOfNodesToScore": given.percentage_of_nodes_to_score if percentage is None else percentage,
        "weights": {key: profile.weight("score", name, defaults[key].default) for name, key in _SCORES.items()},
    }
    unknown = {
        (point, plugin.name)
        for point, plugins in profile.plugins.items()
        if plugins
        for plugin in plugins.enabled
        if plugin.name not in _BUILT_IN
    }
    if unknown:
        notes.append(f"{listed(sorted({name for _, name in unknown}))} cannot be modelled.")
    unknown_plugin_scores = any(point in ("score", "multiPoint") for point, _ in unknown)
    extender_scores = any(extender.prioritize_verb for extender in given.extenders)
    if unknown_plugin_scores or extender_scores:
        described["scoresKnown"] = False
    if off := sorted(name for name in _FILTERS if not profile.weight("filter", name, 1)):
        notes.append(
            f"the filter {listed(off)} is off, but resettle still applies it, so its predictions may be wrong."
        )
    for arguments in _arguments(profile, document, notes):
        described |= arguments.described()
        notes += arguments.differences()
    if not described.get("scoresKnown", True):
        notes.append("its scores are unknown, so a pod moves only if every node that fits is an improvement.")
    return described


def _arguments(profile: _Profile, document: Document, notes: list[str]) -> Iterator[PluginArguments]:
    seen = set()
    for index, config in enumerate(profile.plugin_config):
        entry = document.get("pluginConfig", index)
        if config.name in seen:
            raise entry.error(("name",), f"{config.name} is configured twice in this profile.")
        seen.add(config.name)
        if config.name in ARGUMENTS:
            yield validated(ARGUMENTS[config.name], entry.get("args"), config.args)
        elif config.name not in _BUILT_IN:
            notes.append(f"the arguments of {config.name} are not used.")
