"""Pods that are left alone because of earlier moves, or of a sign that new pods do not run."""

from collections.abc import Iterator
from functools import partial

from resettle.model.creation_errors import TOLD_IN_EVENTS, TOLD_IN_STATUS, CreationError, creation_error, lacks_pods
from resettle.planning.checks.availability import services_of
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import ObjectRef, Refusal, Remedy, refuse
from resettle.planning.restrictions import CLUSTER, Blocks, hold, service_scopes
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import filed, migrating_pods, pods_of_owner
from resettle.strategies.base import Tier

_LACKS_PODS = {kind: partial(lacks_pods, kind) for kind in (*TOLD_IN_STATUS, *TOLD_IN_EVENTS)}


def workload_is_not_restricted(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """`planning.restrictions` says what earlier moves keep in place."""
    scopes = [candidate.pod.uid, candidate.workload.key]
    if simulation.damage and candidate.has_downtime:
        scopes += service_scopes(candidate.pod.namespace, services_of(simulation, candidate.pod))
    return next(_restrictions(candidate, simulation, scopes), None)


def namespace_is_not_held(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """What kept one new pod from running would most likely keep the next from it too."""
    namespace = candidate.pod.namespace
    # An owner's own error is the more telling.
    by_owner = None if candidate.pod.finished else simulation.part(held_by_owners).get(namespace)
    if by_owner and candidate.heeds(by_owner):
        return by_owner
    return next(_restrictions(candidate, simulation, [namespace]), None)


def cluster_is_not_halted(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """This comes late, so that a report still shows what else is in a pod's way."""
    return simulation.restriction(CLUSTER, Blocks.EVERYTHING)


def held_by_owners(simulation: Simulation) -> dict[str, Refusal]:
    """Return the namespaces in which an owner cannot create pods. Of several owners, the first by name is quoted."""
    held: dict[str, Refusal] = {}
    for error in sorted(_creation_errors(simulation), key=lambda error: error.owner.name):
        metadata = error.owner.metadata
        if metadata.uid not in simulation.history.ignored_owners and metadata.namespace not in held:
            owner = ObjectRef.of_key(error.kind, metadata.key)
            held[metadata.namespace] = hold(metadata.namespace, "{error}.", error=str(error), owner=owner)
    return held


def _restrictions(candidate: Candidate, simulation: Simulation, scopes: list[str]) -> Iterator[Refusal]:
    for scope in scopes:
        for each in simulation.restrictions.get(scope, ()):
            if each.blocks in _blocked_by(candidate) and candidate.heeds(each.refusal):
                yield each.refusal


def _blocked_by(candidate: Candidate) -> list[Blocks]:
    pod = candidate.pod
    applies = {
        Blocks.EVERYTHING: True,
        Blocks.POLICIES: candidate.rule.drain is None,
        Blocks.REPLACEMENTS: not pod.finished,
        Blocks.READY_PODS: pod.ready,
        Blocks.SOFT_RULES: candidate.tier == Tier.SOFT,
        Blocks.PLAIN_EVICTIONS: not pod.finished and not candidate.surges,
        Blocks.DOWNTIME: True,  # Only a Service has this, and it is asked only for a move with downtime.
    }
    return [blocks for blocks, does in applies.items() if does]


def _creation_errors(simulation: Simulation) -> Iterator[CreationError]:
    state = simulation.scheduler.state
    for kind, lacks in _LACKS_PODS.items():
        for owner in filed(state, kind, lacks, True):
            event = simulation.snapshot.failed_creates.get(owner.metadata.uid)
            pods = pods_of_owner(state, (owner.metadata.namespace, kind, owner.name))
            if error := creation_error(kind, owner, event, pods):
                yield error


def violation_outlasts_migrations(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A webhook may refuse an eviction and move the pod by itself, as for a virtual machine. That move counts.

    It counts only here: the pod's room is not free for another until it has really left.
    """
    state = simulation.scheduler.state
    leaving = {pod.key: pod for pod in migrating_pods(state) if pod.key in state.pods}
    arriving = []
    for move in simulation.history.migrations:
        pod = state.pods.get(move.pod.key)
        if pod and pod.uid == move.pod.uid and pod.uid != candidate.pod.uid:
            leaving[pod.key] = pod
            if move.replacement and move.to in state.nodes.index:
                arriving.append(move.replacement)
    leaving.pop(candidate.pod.key, None)
    if not leaving:
        return None
    with state.supposing(added=arriving, removed=leaving.values()):
        if any(each.rule.strategy.violation(candidate.pod) for each in candidate.violations):
            return None
    nearest_first = sorted(leaving.values(), key=lambda pod: (pod.node != candidate.pod.node, pod.key))
    nearest = ObjectRef.of_pod(nearest_first[0])
    if nearest_first[0].is_migrating:
        return refuse("Protected", Remedy.WAIT, "{pod.key} is being migrated, which will fix this too.", pod=nearest)
    template = "a webhook refused the eviction of {pod.key}, and may have begun a migration, which would fix this too."
    return refuse("EvictionRefused", Remedy.RUN_AGAIN, template, pod=nearest)
