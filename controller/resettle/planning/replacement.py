"""The pod that would take an evicted one's place.

It is made from the owner's template, which may have changed, and then altered by admission in ways that show only on
the running pod. Neither tells it all, so a move also has to work for a pod with the demands of both.
"""

from dataclasses import replace as with_fields
from typing import TypeVar

from msgspec.structs import replace

from resettle.model.meta import Labels
from resettle.model.owners import Owner
from resettle.model.pod_spec import Container, PodAffinity, PodAffinityTerm, PodSpec, PodTemplate, ResourceRequirements
from resettle.model.pods import Pod, PodLabels, split_volumes
from resettle.model.requests import larger_requests
from resettle.model.shapes import Shape, resolve_spread, shape_of, with_label_keys
from resettle.model.snapshot import Snapshot

T = TypeVar("T")
_DEFAULT_SCHEDULER = "default-scheduler"


def _union(one: tuple[T, ...], other: tuple[T, ...]) -> tuple[T, ...]:
    return (*one, *(item for item in other if item not in one))


def _containers(wanted: tuple[Container, ...], running: tuple[Container, ...], larger: bool) -> tuple[Container, ...]:
    """The template's containers with the requests that admission gives them, and the injected ones."""
    made = {container.name: container for container in running}
    for container in wanted:
        given, known = container.resources, made.get(container.name, Container()).resources
        requests = known.requests | given.limits | given.requests
        requests = larger_requests(requests, known.requests) if larger else requests
        made[container.name] = replace(container, resources=ResourceRequirements(requests, known.limits | given.limits))
    return tuple(made.values())


def _resolved(rules: PodAffinity, labels: Labels) -> PodAffinity:
    """With label keys folded in, as the API server does when it makes the pod."""

    def term(given: PodAffinityTerm) -> PodAffinityTerm:
        selector = with_label_keys(given.label_selector, labels, given.match_label_keys, given.mismatch_label_keys)
        return replace(given, label_selector=selector)

    preferred = tuple(replace(each, pod_affinity_term=term(each.pod_affinity_term)) for each in rules.preferred)
    return PodAffinity(tuple(map(term, rules.required)), preferred)


class Replacements:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._shapes: dict[tuple[Shape, int], list[Shape]] = {}

    def of(self, pod: Pod) -> list[Pod]:
        """The forms that the replacement may take, the most demanding first. None has a node."""
        fresh = replace(pod.replacement(self._snapshot.taken_at), key=pod.key)
        owner = self._snapshot.owner(pod.namespace, pod.owner)
        if owner is None or (template := owner.spec.template) is None:
            return [fresh]
        if not template.metadata.labels.items() <= pod.labels.items():
            fresh = replace(fresh, labels=PodLabels(pod.labels | template.metadata.labels))
        own = {claim.metadata.name for claim in owner.spec.volume_claim_templates}
        claims = tuple(volume for volume in split_volumes(template.spec)[1] if volume.name not in own)
        fresh = replace(fresh, claim_volumes=_union(pod.claim_volumes, claims))
        key = (pod.shape, id(owner))
        if key not in self._shapes:
            self._shapes[key] = self._forms(fresh, owner, template)
        return [replace(fresh, shape=shape, held=shape) for shape in self._shapes[key]]

    def _forms(self, pod: Pod, owner: Owner, template: PodTemplate) -> list[Shape]:
        running = pod.shape
        made, larger = (shape_of(self._spec(pod, template.spec, grow), pod.namespace) for grow in (False, True))
        # Admission adds tolerations for node conditions and extended resources, and those of the RuntimeClass.
        admitted = {
            given
            for given in running.spec.tolerations
            if given.key.startswith("node.kubernetes.io/") or given.key in made.requests or made.spec.runtime_class_name
        }
        tolerations = made.tolerations[0] | admitted
        both = with_fields(
            larger,
            ports=_union(running.ports, made.ports),
            required_nodes=_union(running.required_nodes, made.required_nodes),
            preferred_nodes=_union(running.preferred_nodes, made.preferred_nodes),
            tolerations=_union(running.tolerations, (tolerations,)),
            spread=_union(running.spread, made.spread),
            terms=_union(running.terms, made.terms),
            volumes=_union(running.volumes, made.volumes),
        )
        # The template of a Deployment's ReplicaSet, or of a settled StatefulSet, is the one that made this pod.
        # So any rule that only the pod has came from admission, and will come again.
        unchanged = pod.owner_kind == "StatefulSet" or owner.metadata.controller is not None
        plain = with_fields(both, requests=made.requests, scoring_requests=made.scoring_requests) if unchanged else made
        plain = with_fields(plain, tolerations=(tolerations | running.tolerations[0],))
        both = running if both.schedules_like(running) else both
        return [both] if plain.schedules_like(both) else [both, plain]

    def _spec(self, pod: Pod, wanted: PodSpec, larger: bool) -> PodSpec:
        running, affinity = pod.shape.spec, wanted.affinity
        requests = running.resources.requests | wanted.resources.requests
        requests = larger_requests(requests, running.resources.requests) if larger else requests
        named = self._snapshot.priority_classes.get(wanted.priority_class_name)
        own_scheduler = wanted.scheduler_name != _DEFAULT_SCHEDULER
        return replace(
            wanted,
            containers=_containers(wanted.containers, running.containers, larger),
            init_containers=_containers(wanted.init_containers, running.init_containers, larger),
            resources=replace(wanted.resources, requests=requests),
            overhead=running.overhead,
            volumes=split_volumes(wanted)[0],
            topology_spread_constraints=resolve_spread(wanted, pod.labels),
            affinity=replace(
                affinity,
                pod_affinity=_resolved(affinity.pod_affinity, pod.labels),
                pod_anti_affinity=_resolved(affinity.pod_anti_affinity, pod.labels),
            ),
            priority=named.value if named else pod.shape.priority,
            preemption_policy=running.preemption_policy if not named else named.preemption_policy,
            scheduler_name=wanted.scheduler_name if own_scheduler else running.scheduler_name,
            resource_claims=wanted.resource_claims or running.resource_claims,
        )
