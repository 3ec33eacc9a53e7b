"""The Pending pods that room is made for, in their order, and why some are left alone."""

from datetime import datetime, timedelta

import numpy as np

from resettle.model import known_keys
from resettle.model.durations import parse_duration, show_duration
from resettle.model.known_keys import Meaning, On
from resettle.model.pods import Pod
from resettle.model.workloads import owners_of, workload_of
from resettle.planning.checks.predictability import HAS_DEVICE_CLAIMS, IN_POD_GROUP, unless_allowed
from resettle.planning.placement.autoscaler import Help, new_node_for
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.restrictions import Blocks
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import BlockedPod, Cause
from resettle.scheduler.indexes import unschedulable_pods
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.strategies.base import Tier, Violation

# A live run waits for a pod whose minWait ends within this time.
_WORTH_WAITING = timedelta(minutes=1)


def waiting_pods(simulation: Simulation, rule: Rule) -> list[Pod]:
    """Return the highest priority first, and then the longest wait."""
    state = simulation.scheduler.state
    pods = (pod for pod in unschedulable_pods(state) if pod.bound_key not in state.pods and rule.in_scope(pod))
    return sorted(pods, key=lambda pod: (-pod.shape.priority, _pending_since(simulation, pod), pod.key))


def too_early(simulation: Simulation, rule: Rule, pod: Pod) -> Refusal | None:
    """A pod often gets a node by itself in its first moments, and an autoscaler needs those to announce one."""
    now = simulation.snapshot.taken_at
    min_wait = rule.strategy.settings.min_wait
    since = _pending_since(simulation, pod)
    until = since + timedelta(seconds=parse_duration(min_wait))
    if until <= now:
        return None
    template = "it has been Pending for {waited}, under minWait ({min_wait})."
    refusal = _waits(template, waited=show_duration((now - since).total_seconds()), min_wait=min_wait)
    return refusal.ending_at(until).as_transient(until - now <= _WORTH_WAITING)


def why_left_alone(simulation: Simulation, pod: Pod) -> Refusal | None:
    """Return why no room is made for the pod, however easy that would be."""
    return (
        _in_others_hands(simulation, pod)
        or _unpredictable(simulation, pod)
        or simulation.restriction(pod.owner_uid, Blocks.MAKING_ROOM)
        or _gets_a_new_node(simulation, pod)
    )


def stays_pending(simulation: Simulation, pod: Pod, cause: Cause, refusal: Refusal) -> BlockedPod:
    cause = cause._replace(violation=Violation(Tier.SOFT, "the scheduler has found no node for it"))
    return BlockedPod(pod, workload_of(simulation.snapshot, pod), cause, refusal)


def _pending_since(simulation: Simulation, pod: Pod) -> datetime:
    now = simulation.snapshot.taken_at
    return min(now, pod.scheduled_at or pod.created or now)


def _in_others_hands(simulation: Simulation, pod: Pod) -> Refusal | None:
    if pod.shape.spec.scheduling_gates:
        return _waits("it has a scheduling gate, so the scheduler has yet to try it.")
    if pod.nominated:
        return _waits("the scheduler has nominated {node} for it.", node=ObjectRef("Node", pod.nominated))
    for labels in (pod.labels, *(owner.labels for _, owner in owners_of(simulation.snapshot, pod))):
        if queued := known_keys.find(On.LABEL, Meaning.QUEUED, labels):
            return _waits("Kueue decides when and where it runs ({label}).", label=queued.pattern)
    if pod.is_placeholder:
        return _waits("its priority is negative, so it counts as a placeholder, which is meant to wait.")
    return None


def _unpredictable(simulation: Simulation, pod: Pod) -> Refusal | None:
    """Such a pod may lack something that the model does not see, and the moves would be for nothing."""
    if problem := simulation.snapshot.unreadable.get(("Pod", pod.key)):
        return refuse("Unpredictable", Remedy.REPAIR_OBJECT, "it could not be understood ({problem}).", problem=problem)
    if not simulation.scheduler.knows_profile(pod):
        template = "resettle does not know what {scheduler} asks of a node."
        return unless_allowed(simulation, template, scheduler=pod.shape.scheduler_name)
    if pod.shape.spec.in_group:
        return unless_allowed(simulation, IN_POD_GROUP)
    if pod.has_device_claims:
        return unless_allowed(simulation, HAS_DEVICE_CLAIMS)
    return None


def _gets_a_new_node(simulation: Simulation, pod: Pod) -> Refusal | None:
    scheduler = simulation.scheduler
    now = simulation.snapshot.taken_at
    patience = timedelta(seconds=parse_duration(simulation.spec.autoscaler.wait_timeout))
    announced = simulation.snapshot.scale_ups.get(pod.uid)
    if announced and now < announced + patience:
        return _waits("an autoscaler is adding a node for it.").ending_at(announced + patience)
    for node, joined in simulation.part(_starting_nodes).items():
        if now < joined + patience and _would_fit_once_started(simulation, pod, node):
            name = ObjectRef("Node", scheduler.nodes.names[node])
            return _waits("the new node {node} is starting, and has room for it.", node=name).ending_at(
                joined + patience
            )
    if not simulation.spec.autoscaler.enabled:
        return None
    until = _pending_since(simulation, pod) + patience
    if now < until and new_node_for(simulation, pod, scheduler.filter(pod), scheduler.nodes.all) is Help.YES:
        return _waits("an autoscaler can add a node for it (autoscaler.enabled).").ending_at(until)
    return None


def _starting_nodes(simulation: Simulation) -> dict[int, datetime]:
    """Return when each node joined that takes no pods yet."""
    nodes = simulation.scheduler.nodes
    starting = ~nodes.ready
    for taint, positions in nodes.tainted.items():
        if taint.means(Meaning.STARTING):
            starting[positions] = True
    joined = ((node, nodes.objects[node].metadata.creation_timestamp) for node in np.flatnonzero(starting).tolist())
    return {node: time for node, time in joined if time}


def _would_fit_once_started(simulation: Simulation, pod: Pod, node: int) -> bool:
    scheduler = simulation.scheduler
    for taint in scheduler.nodes.objects[node].spec.taints:
        stays = taint.effect != "PreferNoSchedule" and not taint.means(Meaning.SYSTEM, Meaning.STARTING)
        if stays and untolerated(taint, pod.shape.tolerations):
            return False
    return all(result.allowed[node] for result in scheduler.filter(pod) if result.plugin != "TaintToleration")


def _waits(template: str, **facts: Fact) -> Refusal:
    return refuse("Waiting", Remedy.NONE, template, **facts)
