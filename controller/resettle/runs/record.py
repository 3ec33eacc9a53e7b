"""Makes the PodMove for a planned move. It takes from the plan and the policy all that the move will need."""

from datetime import datetime, timedelta

import numpy as np

from resettle.model.detached import HASH_LABEL
from resettle.model.durations import parse_duration
from resettle.model.meta import LONG_AGO, OwnerReference
from resettle.model.pod_moves import DRAIN, Destinations, MoveOwner, NodeSet, PodMoveSpec, RoomFor, RuleTier, Timing
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import top_owner
from resettle.planning.checks.availability import services_of
from resettle.planning.damage import revision_of
from resettle.planning.simulation import Simulation
from resettle.planning.verdicts import PlannedMove
from resettle.policy.drain import Flag
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import move_of
from resettle.scheduler.arrays import Mask
from resettle.strategies.base import Tier

_TIERS: dict[Tier, RuleTier] = {Tier.HARD: "Hard", Tier.SOFT: "Soft", Tier.RENEWAL: "Renewal"}
# After room is freed, the scheduler tries a Pending pod again within 10 s.
_SCHEDULER_RETRY = 15.0


def transient_seconds(spec: PolicySpec) -> float:
    """Return the time for what should pass within moments, such as a budget's status catching up."""
    # A controller needs a few seconds, however short waitTimeout is. What lasts half a minute is no mere lag.
    return min(max(parse_duration(spec.wait_timeout), 5.0), 30.0)


def spec_of(
    move: PlannedMove,
    simulation: Simulation,
    policy: Policy,
    now: datetime,
    *,
    run: str,
    attempt: int,
    must_settle: bool,
    owned: list[Pod],
) -> PodMoveSpec:
    """`owned` are the owner's pods at this very moment, so that none of them is taken for the replacement."""
    pod = move.pod
    spec = policy.spec
    snapshot = simulation.snapshot
    drain = simulation.rules.drain
    newest = max(each.created or LONG_AGO for each in (pod, *owned))
    owners = dict.fromkeys(filter(None, (pod.owner, top_owner(snapshot, pod))))
    return PodMoveSpec(
        pod=pod.name,
        pod_uid=pod.uid,
        workload=str(move.workload),
        policy=policy.name,
        run=run,
        attempt=attempt,
        profile=move.cause.profile,
        strategy=move.cause.strategy,
        tier=_TIERS[move.cause.violation.tier],
        violation=move_of(move).message,
        method="Surge" if move.surges else "Evict",
        steered=bool(move.tainted),
        source=pod.node,
        expected_node=move.to or "",
        needs_new_node=move.needs_new_node,
        room_for=_room_for(move, spec),
        chance=move.chance,
        downtime=move.downtime,
        discards=tuple(move.discards),
        pod_created=pod.created,
        pod_finished=move.replacement is None,
        pod_ready=pod.ready,
        ready_before=move.others_available + 1 if move.was_healthy else 0,
        revision=revision_of(snapshot, move.workload),
        template_hash=pod.labels[HASH_LABEL] if move.surges else "",
        owners=tuple(_owner(snapshot, pod.namespace, reference) for reference in owners),
        newest_pod_created=newest,
        newest_pods=tuple(each.uid for each in owned if (each.created or LONG_AGO) == newest and each.uid != pod.uid),
        budgets=tuple(budget.name for budget in simulation.budgets.covering(pod)),
        allow_zero_budgets=spec.surge.allow_zero_budgets,
        ignores_opt_outs=drain is not None and Flag.IGNORE_OPT_OUTS in drain.flags,
        services=tuple(services_of(simulation, pod)) if move.downtime else (),
        grace_period_seconds=spec.grace_period_seconds,
        seconds=_timing(move, snapshot, spec, must_settle),
        started_at=now,
        keep_until=(now + timedelta(seconds=parse_duration(spec.move_retention))).replace(microsecond=0),
    )


def destinations_of(move: PlannedMove, simulation: Simulation) -> Destinations | None:
    """A move that waits for a new node has none. It is for a hard rule, which the scheduler keeps on any node."""
    if move.landing is None:
        return None
    return Destinations(
        better=_node_set(simulation, move.landing.better),
        expected=_node_set(simulation, move.landing.winners),
        tainted=tuple(sorted(move.tainted)),
    )


def _node_set(simulation: Simulation, mask: Mask) -> NodeSet:
    """Name the nodes that are in the set or those that are not, whichever are fewer."""
    inverted = bool(2 * np.count_nonzero(mask) > len(mask))
    return NodeSet(names=tuple(simulation.scheduler.nodes.named(~mask if inverted else mask)), inverted=inverted)


def _room_for(move: PlannedMove, spec: PolicySpec) -> RoomFor | None:
    pod = move.room_for
    if pod is None:
        return None
    # A pod is bound only once its volumes have been provisioned.
    seconds = max(2 * _SCHEDULER_RETRY, parse_duration(spec.wait_timeout) if pod.has_volumes else 0)
    return RoomFor(
        pod_uid=pod.uid, owner_uid=pod.owner_uid, node=pod.node, is_last=move.completes_room, seconds=seconds
    )


def _owner(snapshot: Snapshot, namespace: str, reference: OwnerReference) -> MoveOwner:
    if owner := snapshot.owner(namespace, reference):
        return MoveOwner.of(reference.kind, owner)
    return MoveOwner(api_version=reference.api_version, kind=reference.kind, name=reference.name, uid=reference.uid)


def _timing(move: PlannedMove, snapshot: Snapshot, spec: PolicySpec, must_settle: bool) -> Timing:
    wait = parse_duration(spec.wait_timeout)
    ready = parse_duration(spec.autoscaler.wait_timeout) if move.needs_new_node else wait
    if move.cause.strategy == DRAIN and not move.was_healthy and not move.needs_new_node:
        ready = min(ready, _SCHEDULER_RETRY)  # A pod that was broken most likely stays so, and the user is waiting.
    owner = snapshot.owner(move.pod.namespace, move.pod.owner)
    # A Job's pod is meant to stop being Ready.
    settles = must_settle and move.pod.owner_kind != "Job"
    return Timing(
        ready=ready,
        # Being unschedulable is the very thing that brings a new node.
        unschedulable=ready if move.needs_new_node else _SCHEDULER_RETRY,
        min_ready=owner.spec.min_ready_seconds if owner else 0,
        settle=min(parse_duration(spec.settle_time), wait) if settles else 0,
        transient=transient_seconds(spec),
        first_back_off=parse_duration(spec.back_off.initial),
        longest_back_off=parse_duration(spec.back_off.max),
    )
