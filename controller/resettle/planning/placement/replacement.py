"""The pod that would take an evicted one's place.

It comes from the owner's template, which may have changed since the running pod was made. Admission then alters it, in
ways that show only on the running pod. Neither tells it all, so there can be two forms, and a move must work for each:
a pod with the demands of both, and one that follows the template.
"""

from dataclasses import replace as with_fields
from datetime import datetime
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from resettle.model.known_keys import Meaning
from resettle.model.meta import LONG_AGO, Labels
from resettle.model.owners import Owner
from resettle.model.pod_spec import Container, PodAffinity, PodAffinityTerm, PodSpec, PodTemplate, ResourceRequirements
from resettle.model.pods import Pod, PodLabels, split_volumes
from resettle.model.quantities import Resources
from resettle.model.requests import larger_amounts, larger_requests
from resettle.model.shapes import Shape, resolve_spread, shape_of, with_label_keys
from resettle.model.taints import Toleration
from resettle.model.topology_labels import before_binding
from resettle.planning.simulation import Simulation
from resettle.planning.workload_pods import WorkloadPods

T = TypeVar("T")
_DEFAULT_SCHEDULER = "default-scheduler"


def _union(one: tuple[T, ...], other: tuple[T, ...]) -> tuple[T, ...]:
    return (*one, *(item for item in other if item not in one))


def _last_made(workload: WorkloadPods) -> dict[Shape, datetime]:
    """When its newest pod of each shape was made."""
    oldest_first = sorted(workload.pods, key=lambda pod: pod.created or LONG_AGO)
    return {pod.shape: pod.created or LONG_AGO for pod in oldest_first}


def _containers(wanted: tuple[Container, ...], running: tuple[Container, ...], larger: bool) -> tuple[Container, ...]:
    """The template's containers with the requests that admission gives them, and the injected ones."""
    made = {container.name: container for container in running}
    for container in wanted:
        given = container.resources
        known = made.get(container.name, Container()).resources
        # A limit with no request counts as the request. What has neither came from a LimitRange, and will again.
        requests = known.requests | given.limits | given.requests
        if larger:
            requests = larger_requests(requests, known.requests)
        made[container.name] = replace(container, resources=ResourceRequirements(requests, known.limits | given.limits))
    return tuple(made.values())


def _resolved(rules: PodAffinity, labels: Labels) -> PodAffinity:
    """With label keys folded in, as the API server does when it makes the pod."""

    def term(given: PodAffinityTerm) -> PodAffinityTerm:
        selector = with_label_keys(given.label_selector, labels, given.match_label_keys, given.mismatch_label_keys)
        return replace(given, label_selector=selector)

    preferred = tuple(replace(each, pod_affinity_term=term(each.pod_affinity_term)) for each in rules.preferred)
    return PodAffinity(tuple(map(term, rules.required)), preferred)


def _priority_of(pod: Pod) -> int | None:
    """Unset where a dump has left it out, so that the two specs still compare as equal."""
    return pod.shape.priority or pod.shape.spec.priority


def _admitted_tolerations(spec: PodSpec, requests: Resources, running: Shape) -> frozenset[Toleration]:
    """Admission adds tolerations for node conditions and extended resources, and those of the RuntimeClass."""
    added = (
        given
        for given in running.spec.tolerations
        if given.key.startswith("node.kubernetes.io/") or given.key in requests or spec.runtime_class_name
    )
    return frozenset([*spec.tolerations, *added])


def _would_be_admitted_as(spec: PodSpec, running: Shape) -> bool:
    """The whole spec counts, since admission also reads what the scheduler does not."""
    if replace(spec, tolerations=running.spec.tolerations) != running.spec:
        return False
    return running.tolerations == (_admitted_tolerations(spec, running.requests, running),)


def _with_what_only_the_pod_has(spec: PodSpec, running: PodSpec) -> PodSpec:
    """A webhook may have set these, and would again."""
    return replace(
        spec,
        priority_class_name=spec.priority_class_name or running.priority_class_name,
        runtime_class_name=spec.runtime_class_name or running.runtime_class_name,
        tolerations=_union(spec.tolerations, running.tolerations),
        volumes=_union(spec.volumes, running.volumes),
    )


class Replacements:
    def __init__(self, simulation: Simulation) -> None:
        self._snapshot = simulation.snapshot
        self._workloads = simulation.workloads
        self._shapes: dict[tuple[Shape, str, str], list[Shape]] = {}
        self._largest: dict[tuple[Shape, frozenset[Shape]], Shape] = {}
        self._last_made = cache(_last_made)

    def of(self, pod: Pod) -> list[Pod]:
        """The forms that the replacement may take, the most demanding first. None has a node."""
        forms = self._from_template(pod)
        if pod.annotations.find(Meaning.RESIZED_AT_ADMISSION):
            largest = self._as_large_as_newer_replicas(forms[0].shape, pod)
            if largest is not forms[0].shape:
                forms.insert(0, replace(forms[0], shape=largest, held=largest))
        return forms

    def _as_large_as_newer_replicas(self, shape: Shape, pod: Pod) -> Shape:
        """A VerticalPodAutoscaler gives a new pod what it recommends now, and only the newer replicas show that."""
        last_made = self._last_made(self._workloads.of(pod))
        newer = frozenset(other for other, made in last_made.items() if made >= (pod.created or LONG_AGO))
        key = (shape, newer)
        if key not in self._largest:
            requests = shape.requests
            scoring = shape.scoring_requests
            for other in newer:
                requests = larger_amounts(requests, other.requests)
                scoring = larger_amounts(scoring, other.scoring_requests)
            has_grown = requests != shape.requests
            self._largest[key] = with_fields(shape, requests=requests, scoring_requests=scoring) if has_grown else shape
        return self._largest[key]

    def _from_template(self, pod: Pod) -> list[Pod]:
        fresh = before_binding(self._snapshot, pod.replacement(self._snapshot.taken_at))
        owner = self._snapshot.owner(pod.namespace, pod.owner)
        if owner is None or owner.spec.template is None:
            return [fresh]
        template = owner.spec.template
        if not template.metadata.labels.items() <= fresh.labels.items():
            fresh = replace(fresh, labels=PodLabels(fresh.labels | template.metadata.labels))
        _, template_claims = split_volumes(template.spec)
        if template_claims:
            # A StatefulSet puts each pod's own claim in place of a volume of that name.
            per_pod = {claim.metadata.name for claim in owner.spec.volume_claim_templates}
            shared_claims = tuple(volume for volume in template_claims if volume.name not in per_pod)
            fresh = replace(fresh, claim_volumes=_union(pod.claim_volumes, shared_claims))
        key = (pod.shape, pod.owner_kind, owner.metadata.key)
        if key not in self._shapes:
            self._shapes[key] = self._forms(fresh, owner, template)
        return [replace(fresh, shape=shape, held=shape) for shape in self._shapes[key]]

    def _forms(self, pod: Pod, owner: Owner, template: PodTemplate) -> list[Shape]:
        running = pod.shape
        spec = self._spec(pod, template.spec, larger=False)
        if _would_be_admitted_as(spec, running):
            return [running]  # The model has already worked much out for this shape.

        made = shape_of(spec, pod.namespace)
        larger = shape_of(self._spec(pod, template.spec, larger=True), pod.namespace)
        tolerations = _admitted_tolerations(spec, made.requests, running)
        both = with_fields(
            larger,
            spec=_with_what_only_the_pod_has(larger.spec, running.spec),
            ports=_union(running.ports, made.ports),
            required_nodes=_union(running.required_nodes, made.required_nodes),
            preferred_nodes=_union(running.preferred_nodes, made.preferred_nodes),
            tolerations=_union(running.tolerations, (tolerations,)),
            spread=_union(running.spread, made.spread),
            terms=_union(running.terms, made.terms),
            volume_images=_union(running.volume_images, made.volume_images),
            volumes=_union(running.volumes, made.volumes),
            node_features=_union(running.node_features, made.node_features),
        )
        # The template of a Deployment's ReplicaSet, or of a settled StatefulSet, is the one that made this pod.
        # So any rule that only the pod has came from admission, and will come again.
        unchanged = pod.owner_kind == "StatefulSet" or owner.metadata.controller is not None
        plain = made
        if unchanged:
            plain = with_fields(both, requests=made.requests, scoring_requests=made.scoring_requests)
        plain = with_fields(plain, tolerations=(tolerations | running.tolerations[0],))
        return [both] if plain.schedules_like(both) else [both, plain]

    def _spec(self, pod: Pod, wanted: PodSpec, larger: bool) -> PodSpec:
        """The template's spec, with what the API server and admission would add."""
        running = pod.shape.spec
        affinity = wanted.affinity
        requests = running.resources.requests | wanted.resources.requests
        if larger:
            requests = larger_requests(requests, running.resources.requests)
        named = self._snapshot.priority_classes.get(wanted.priority_class_name)
        own_scheduler = wanted.scheduler_name != _DEFAULT_SCHEDULER
        return replace(
            wanted,
            containers=_containers(wanted.containers, running.containers, larger),
            init_containers=_containers(wanted.init_containers, running.init_containers, larger),
            resources=ResourceRequirements(requests, running.resources.limits | wanted.resources.limits),
            overhead=running.overhead,
            volumes=split_volumes(wanted)[0],
            topology_spread_constraints=resolve_spread(wanted, pod.labels),
            affinity=replace(
                affinity,
                pod_affinity=_resolved(affinity.pod_affinity, pod.labels),
                pod_anti_affinity=_resolved(affinity.pod_anti_affinity, pod.labels),
            ),
            priority=named.value if named else _priority_of(pod),
            preemption_policy=named.preemption_policy if named else running.preemption_policy,
            scheduler_name=wanted.scheduler_name if own_scheduler else running.scheduler_name,
            resource_claims=wanted.resource_claims or running.resource_claims,
            scheduling_group=wanted.scheduling_group or running.scheduling_group,
            workload_ref=wanted.workload_ref or running.workload_ref,
            eviction_responders=wanted.eviction_responders or running.eviction_responders,
        )
