"""Signs that new pods do not run, which keep a workload, a namespace or everything where it is."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from resettle.model.creation_errors import TOLD_IN_EVENTS, TOLD_IN_STATUS, CreationError, creation_error, lacks_pods
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import filed, pods_of_owner

# One failure may be the workload's own fault. Two point to a cause that the namespace's workloads share.
FAILURES_THAT_HOLD = 2
_LACKS_PODS = {kind: partial(lacks_pods, kind) for kind in (*TOLD_IN_STATUS, *TOLD_IN_EVENTS)}


def namespace_is_not_held(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """What kept one new pod from running would most likely keep the next from it too."""
    return simulation.part(held_namespaces).get(candidate.pod.namespace)


def surges_have_not_failed(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A surge that is taken back costs nothing, but what it has shown would cost a plain eviction its pod."""
    return simulation.history.surges_only.get(candidate.pod.namespace)


def workload_is_not_damaged(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A crash-looping replacement is Ready now and then, and the workload's other checks would pass at that moment."""
    for move in simulation.damage:
        if move.of_workload == candidate.workload:
            template = "{workload} has not recovered from the move of {pod}: {failure}"
            facts: dict[str, Fact] = {"workload": candidate.workload, "pod": move.pod, "failure": move.failure}
            return refuse("WorkloadUnsettled", Remedy.REPAIR_WORKLOAD, template, **facts)
    return None


def damage_is_under_max_failures(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Otherwise each run, and each policy, would have `maxFailures` more pods to lose."""
    return too_much_damage(simulation)


def held_namespaces(simulation: Simulation) -> dict[str, Refusal]:
    held = {}
    damaged = defaultdict(list)
    for move in simulation.damage:
        damaged[move.namespace].append(move.of_workload)
    for namespace, workloads in damaged.items():
        if len(workloads) >= FAILURES_THAT_HOLD:
            held[namespace] = _hold(
                namespace,
                "{count:replacement} of pods that resettle moved there are not Ready, in {workloads}.",
                count=len(workloads),
                workloads=sorted(set(workloads)),
            )
    # An owner's own error is the more telling, so it takes the other's place. Of several, the first by name stays.
    ignored = simulation.history.remembered.ignored_owners
    errors = sorted(_creation_errors(simulation), key=lambda error: error.owner.name, reverse=True)
    for error in errors:
        metadata = error.owner.metadata
        if metadata.uid not in ignored:
            owner = ObjectRef.of_key(error.kind, metadata.key)
            held[metadata.namespace] = _hold(metadata.namespace, "{error}.", error=str(error), owner=owner)
    return held


def _creation_errors(simulation: Simulation) -> Iterator[CreationError]:
    state = simulation.scheduler.state
    for kind, lacks in _LACKS_PODS.items():
        for owner in filed(state, kind, lacks, True):
            event = simulation.snapshot.failed_creates.get(owner.metadata.uid)
            pods = pods_of_owner(state, (owner.metadata.namespace, kind, owner.name))
            if error := creation_error(kind, owner, event, pods):
                yield error


def too_much_damage(simulation: Simulation) -> Refusal | None:
    """Why nothing at all should be evicted now."""
    limit = simulation.spec.limits.max_failures
    if len(simulation.damage) < limit:
        return None
    refusal = refuse(
        "LimitReached",
        Remedy.REPAIR_WORKLOAD,
        "limits.maxFailures ({limit}) is used up by replacements that are still not Ready, in {workloads}. "
        "Mend them, or have them forgotten with: resettle resume NAMESPACE",
        limit=limit,
        workloads=sorted({move.of_workload.key for move in simulation.damage}),
    )
    instead = "too many of the cluster's moves have gone wrong (limits.maxFailures). It can move once those are mended."
    return refusal.only_for("", instead)


def _hold(namespace: str, template: str, **facts: Fact) -> Refusal:
    template = "its namespace is held, because " + template
    return refuse("NamespaceHeld", Remedy.END_HOLD, template, namespace=ObjectRef("Namespace", namespace), **facts)
