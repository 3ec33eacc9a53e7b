"""Turns a whole upstream policy into one of ours."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from resettle.files.documents import Document
from resettle.policy.fields import ADDRESS, Count, Foreign, Name
from resettle.policy.schema import Policy, PolicySpec
from resettle.policy.upstream.profiles import Converted, UpstreamProfile, convert_profile
from resettle.policy.upstream.running import Running
from resettle.policy.upstream.shared import Native, SelectorText, WithLeftovers, is_blank, native_selector
from resettle.policy.validation import refusal, validated
from resettle.policy.warnings import NOT_THE_NAME
from resettle.wording import printable

DEFAULT_NAME = "descheduler"
RETIRED = (
    "descheduler/v1alpha1, with its map of strategies, is retired. Rewrite it as descheduler/v1alpha2 profiles, "
    "or as a resettle.dev/v1alpha1 policy; docs/reference/upstream.md names the strategy for each."
)
_ALWAYS = (
    "This is an upstream descheduler policy. Unlike upstream, resettle evicts only when the replacement will run "
    "somewhere better, waits for it, honours opt-outs, and holds off during rollouts and node outages."
)

_IN_THE_EVICTOR = "the DefaultEvictor's args"
# Upstream ignores these at the top of its policy, and so evicts less than their author meant.
_WIDENING = ("evictLocalStoragePods", "evictDaemonSetPods", "evictSystemCriticalPods", "evictFailedBarePods")
# Ignoring these would evict more. Each is given with its place.
_NARROWING = {
    "ignorePvcPods": _IN_THE_EVICTOR,
    "ignorePodsWithoutPDB": _IN_THE_EVICTOR,
    "namespaces": "each plugin's args",
}


class _SecretReference(Foreign):
    namespace: Name
    name: Name


class _AuthToken(Foreign):
    secret_reference: _SecretReference


class _Prometheus(WithLeftovers):
    url: Annotated[str, Field(pattern=ADDRESS)]
    auth_token: _AuthToken | None = None

    def native(self) -> Native:
        return {"url": self.url, "tokenSecret": self.auth_token and self.auth_token.secret_reference.model_dump()}


class _Provider(WithLeftovers):
    source: Literal["KubernetesMetrics", "Prometheus"]
    prometheus: _Prometheus | None = None

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        if (self.source == "Prometheus") != (self.prometheus is not None):
            raise ValueError("prometheus and source: Prometheus go together")
        return self


class _Collector(WithLeftovers):
    enabled: bool = False


class _Policy(WithLeftovers):
    # Helm's values have neither of these.
    api_version: Literal["descheduler/v1alpha2"] = "descheduler/v1alpha2"
    kind: Literal["DeschedulerPolicy"] = "DeschedulerPolicy"
    metadata: dict[str, object] = {}
    profiles: Annotated[list[UpstreamProfile], Field(max_length=64)] = []
    node_selector: SelectorText = ""
    max_no_of_pods_to_evict_per_node: Count | None = None
    max_no_of_pods_to_evict_per_namespace: Count | None = None
    max_no_of_pods_to_evict_total: Count | None = None
    eviction_failure_event_notification: bool | None = None
    metrics_collector: _Collector = _Collector()
    metrics_providers: list[_Provider] = []
    grace_period_seconds: Annotated[int, Field(lt=2**31)] | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.sources)) != len(self.sources):
            raise ValueError("a source of metrics is set up twice, in metricsProviders or by metricsCollector")
        return self

    @property
    def sources(self) -> list[str]:
        given = [provider.source for provider in self.metrics_providers]
        return [*given, *["KubernetesMetrics"] * self.metrics_collector.enabled]


def is_retired(policy: Document) -> bool:
    has_only_strategies = not is_blank(policy.get("strategies").value) and is_blank(policy.get("profiles").value)
    return has_only_strategies or policy.string("apiVersion") == "descheduler/v1alpha1"


def read_upstream(document: Document, name: str, running: Running) -> Policy:
    if is_retired(document):
        raise document.error((), RETIRED)
    warnings = [_ALWAYS, *running.warnings()]
    given = validated(_Policy, document, _without_leftovers(document, warnings))
    converted = _profiles(given, document, warnings)
    spec: Native = running.native() | _layout(given, converted)
    spec["allowDowntime"] = True  # Upstream evicts an only replica like any other pod.
    spec["surge"] = {"enabled": False}  # Upstream never changes a pod.
    spec["limits"] = {
        "perRun": given.max_no_of_pods_to_evict_total,
        "perNode": given.max_no_of_pods_to_evict_per_node,
        "perNamespace": given.max_no_of_pods_to_evict_per_namespace,
    }
    spec["prometheus"] = _prometheus(given, list(converted.values()), warnings)
    grace = given.grace_period_seconds
    if grace is not None and grace <= 0:
        warnings.append(f"gracePeriodSeconds: {grace} is not honoured. Pods get their own grace period.")
    else:
        spec["gracePeriodSeconds"] = grace
    if given.node_selector:
        warnings.append("nodeSelector: pods are taken only from these nodes, but spread is counted over all nodes.")
    if given.eviction_failure_event_notification is not None:
        warnings.append("evictionFailureEventNotification: has no effect. Refused evictions are in the run's report.")
    if given.metadata:
        warnings.append(f"metadata: has no effect, as upstream. {NOT_THE_NAME}")
    return Policy(
        name or DEFAULT_NAME,
        validated(PolicySpec, Document(spec, document.source), spec),
        tuple(map(printable, warnings)),
    )


def _profiles(given: _Policy, document: Document, warnings: list[str]) -> dict[str, Converted]:
    converted: dict[str, Converted] = {}
    for index, profile in enumerate(given.profiles):
        made = convert_profile(profile, document.get("profiles", index))
        name = profile.name or "profile"
        while name in converted:
            name += f"-{index + 1}"
        warnings += [f"Profile {name}, {text}" if len(given.profiles) > 1 else text for text in made.warnings]
        if made.native["strategies"]:
            converted[name] = made
        else:
            warnings.append(f"Profile {name} has no plugin that can act, so it does nothing.")
    if not converted:
        cause = "no plugin can act. Enable one under plugins.deschedule or plugins.balance."
        raise document.error(("profiles",), cause)
    return converted


def _layout(given: _Policy, converted: dict[str, Converted]) -> Native:
    nodes = {"nodes": native_selector(given.node_selector)}
    if len(converted) > 1:
        return {"scope": nodes, "profiles": [{"name": name} | made.native for name, made in converted.items()]}
    (only,) = converted.values()
    return only.native | {"scope": only.native["scope"] | nodes}


def _prometheus(given: _Policy, converted: list[Converted], warnings: list[str]) -> Native | None:
    read = {source: arguments for made in converted for source, arguments in made.providers.items()}
    for source, arguments in read.items():
        if source not in given.sources:
            raise arguments.error(("metricsUtilization",), f"needs an entry with source: {source} in metricsProviders.")
    warnings += [f"metricsProviders: no plugin reads {source}." for source in given.sources if source not in read]
    server = next((provider.prometheus for provider in given.metrics_providers if provider.prometheus), None)
    if not server or "Prometheus" not in read:
        return None
    if not server.auth_token:
        warnings.append("metricsProviders: with no authToken, no token is sent. Upstream sends its service account's.")
    return server.native()


def _without_leftovers(policy: Document, warnings: list[str]) -> dict[str, Any]:
    """Drop the top-level keys that upstream ignores, most of them left from its retired format.

    Raises InputError for one that is meant to protect pods.
    """
    mistakes = []
    for section in [policy, *policy.entries("profiles")]:
        for name, place in _NARROWING.items():
            if _is_set(section.get(name).value):
                cause = f"upstream ignores this here, so it protects no pod. Move it to {place}, or remove it."
                mistakes.append(((*section.path[len(policy.path) :], name), cause))
    if mistakes:
        raise refusal(policy, mistakes)
    if _is_set(policy.get("strategies").value):
        warnings.append("strategies: is left from the retired format. Beside profiles it has no effect, as upstream.")
    for name in _WIDENING:
        if _is_set(policy.get(name).value):
            warnings.append(f"{name}: has no effect here, as upstream. It belongs in {_IN_THE_EVICTOR}.")
    return {name: value for name, value in policy.value.items() if name not in ("strategies", *_WIDENING, *_NARROWING)}


def _is_set(value: Any) -> bool:
    return value is not False and not is_blank(value)
