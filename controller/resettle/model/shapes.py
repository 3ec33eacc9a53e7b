"""A shape is what scheduling reads from a pod's spec. Replicas share one."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

from msgspec.structs import replace

from resettle.model.meta import Labels, Value
from resettle.model.pod_spec import PodAffinityTerm, PodSpec, PreferredNodeTerm, TopologySpreadConstraint, Volume
from resettle.model.quantities import Resources, amounts
from resettle.model.requests import pod_requests, scoring_requests
from resettle.model.selectors import LabelSelector, NodeSelector, Requirement, Selector, compile_selector
from resettle.model.taints import Toleration

QOS_CLASSES = ("BestEffort", "Burstable", "Guaranteed")
# The priorities of system-cluster-critical and system-node-critical start here.
SYSTEM_CRITICAL = 2_000_000_000


class Spread(Value, frozen=True, cache_hash=True):
    """A topology spread constraint with its matchLabelKeys resolved."""

    topology_key: str
    max_skew: int
    hard: bool
    selector: Selector
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False


class Term(Value, frozen=True, cache_hash=True):
    """A pod affinity or anti-affinity term, with the namespace of the pod that carries it filled in."""

    topology_key: str
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None
    anti: bool
    weight: int = 0  # 0 for a required term.


class HostPort(NamedTuple):
    protocol: str
    port: int
    ip: str
    sidecar: bool


@dataclass(frozen=True, eq=False, slots=True)
class Shape:
    namespace: str
    spec: PodSpec
    requests: Resources
    scoring_requests: Resources
    ports: tuple[HostPort, ...]
    required_nodes: tuple[NodeSelector, ...]  # All must hold.
    preferred_nodes: tuple[PreferredNodeTerm, ...]
    tolerations: tuple[frozenset[Toleration], ...]  # Each set must tolerate a taint.
    spread: tuple[Spread, ...]
    terms: tuple[Term, ...]
    images: tuple[str, ...]  # Of its containers.
    volume_images: tuple[str, ...]
    volumes: tuple[Volume, ...]
    node_features: tuple[str, ...]  # Those that a node must declare.
    priority: int
    scheduler_name: str

    def schedules_like(self, other: "Shape") -> bool:
        """Their specs may still differ, in what only admission and other controllers read."""
        return all(getattr(self, f.name) == getattr(other, f.name) for f in fields(self) if f.name != "spec")

    @property
    def qos(self) -> str:
        spec = self.spec
        if spec.resources.requests:
            parts = [spec.resources]
        else:
            parts = [container.resources for container in spec.containers + spec.init_containers]
        pairs = [
            (amounts(part.requests).get(name, 0), amounts(part.limits).get(name, 0))
            for part in parts
            for name in ("cpu", "memory")
        ]
        if not any(request or limit for request, limit in pairs):
            return "BestEffort"
        return "Guaranteed" if all(request == limit > 0 for request, limit in pairs) else "Burstable"


def with_label_keys(
    selector: LabelSelector | None, labels: Labels, same: tuple[str, ...], other: tuple[str, ...] = ()
) -> LabelSelector | None:
    """Folds matchLabelKeys and mismatchLabelKeys into a selector."""
    if selector is None:
        return None
    more = [Requirement(key, "In", (labels[key],)) for key in same if key in labels]
    more += [Requirement(key, "NotIn", (labels[key],)) for key in other if key in labels]
    return replace(selector, match_expressions=tuple(dict.fromkeys([*selector.match_expressions, *more])))


def resolve_spread(spec: PodSpec, labels: Labels) -> tuple[TopologySpreadConstraint, ...]:
    """The spec's constraints, with matchLabelKeys folded into their selectors. A shape has no labels to do it later."""
    resolved = []
    for constraint in spec.topology_spread_constraints:
        if constraint.match_label_keys:
            selector = with_label_keys(constraint.label_selector, labels, constraint.match_label_keys)
            constraint = replace(constraint, label_selector=selector, match_label_keys=())
        resolved.append(constraint)
    return tuple(resolved)


def _spread(constraint: TopologySpreadConstraint) -> Spread:
    return Spread(
        topology_key=constraint.topology_key,
        max_skew=constraint.max_skew,
        hard=constraint.when_unsatisfiable == "DoNotSchedule",
        selector=compile_selector(constraint.label_selector),
        min_domains=constraint.min_domains,
        honor_affinity=constraint.node_affinity_policy == "Honor",
        honor_taints=constraint.node_taints_policy == "Honor",
    )


def _term(term: PodAffinityTerm, namespace: str, anti: bool, weight: int) -> Term:
    by_label = None if term.namespace_selector is None else compile_selector(term.namespace_selector)
    # A term that names no namespace, in either way, means its pod's own.
    named = term.namespaces if term.namespaces or by_label else (namespace,)
    return Term(term.topology_key, compile_selector(term.label_selector), frozenset(named), by_label, anti, weight)


def _terms(spec: PodSpec, namespace: str) -> Iterator[Term]:
    for anti, rules in ((False, spec.affinity.pod_affinity), (True, spec.affinity.pod_anti_affinity)):
        for term in rules.required:
            yield _term(term, namespace, anti, weight=0)
        for preferred in rules.preferred:
            # A weight of 0 counts for nothing, and here it would mark the term as required.
            if preferred.weight > 0:
                yield _term(preferred.pod_affinity_term, namespace, anti, preferred.weight)


def _ports(spec: PodSpec) -> Iterator[HostPort]:
    sidecars = [container for container in spec.init_containers if container.restart_policy == "Always"]
    for sidecar, containers in ((False, spec.containers), (True, sidecars)):
        for container in containers:
            for port in container.ports:
                number = port.host_port
                if not number and spec.host_network:
                    # The API server fills this in for a pod, but not for a template.
                    number = port.container_port
                if number > 0:
                    yield HostPort(port.protocol or "TCP", number, port.host_ip or "0.0.0.0", sidecar)


def _required_nodes(spec: PodSpec) -> Iterator[NodeSelector]:
    if spec.node_selector:
        yield NodeSelector.of(Selector.of(spec.node_selector))
    if spec.affinity.node_affinity.required:
        yield spec.affinity.node_affinity.required


def _node_features(spec: PodSpec) -> Iterator[str]:
    containers = spec.containers + spec.init_containers
    if any(rule.action == "RestartAllContainers" for each in containers for rule in each.restart_policy_rules):
        yield "RestartAllContainersOnContainerExits"
    if spec.host_network and not spec.host_users:
        yield "UserNamespacesHostNetworkSupport"
    if any(mount.bind_mount_options for each in containers for mount in each.volume_mounts):
        yield "VolumeBindMountOptions"


def _priority(spec: PodSpec) -> int:
    if spec.priority is not None:
        return spec.priority
    # Admission fills the number in, so a template has only the class. The prefix is reserved for the critical classes.
    return SYSTEM_CRITICAL if spec.priority_class_name.startswith("system-") else 0


def shape_of(spec: PodSpec, namespace: str) -> Shape:
    """`spec` must have its spread constraints resolved. Raises ValueError for a bad quantity."""
    spec.check()
    requests = pod_requests(spec)
    return Shape(
        namespace=namespace,
        spec=spec,
        requests=requests,
        scoring_requests=scoring_requests(spec, requests),
        ports=tuple(_ports(spec)),
        required_nodes=tuple(_required_nodes(spec)),
        preferred_nodes=spec.affinity.node_affinity.preferred,
        tolerations=(frozenset(spec.tolerations),),
        spread=tuple(map(_spread, spec.topology_spread_constraints)),
        terms=tuple(_terms(spec, namespace)),
        images=tuple(sorted(container.image for container in spec.containers + spec.init_containers)),
        volume_images=tuple(volume.image.reference for volume in spec.volumes if volume.image),
        volumes=tuple(volume for volume in spec.volumes if not (volume.empty_dir or volume.host_path or volume.image)),
        node_features=tuple(_node_features(spec)),
        priority=_priority(spec),
        scheduler_name=spec.scheduler_name,
    )
