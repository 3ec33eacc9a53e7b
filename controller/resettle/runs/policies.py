"""The entry points, each from the first request to the last: a dry run, a live run, and a recovery with no run."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace as with_values

from resettle.clock import Clock
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE, read_snapshot
from resettle.cluster.client.failures import Unreachable
from resettle.cluster.client.retries import has_status, retry_read
from resettle.cluster.prometheus import query_all
from resettle.cluster.resources.events import StayMark
from resettle.cluster.rights import require_rights, require_rights_to_drain, with_default_surge
from resettle.errors import ClusterError
from resettle.model.creation_errors import creation_errors
from resettle.model.durations import parse_duration
from resettle.model.kinds import KINDS, POD_AUTOSCALER
from resettle.model.owners import Owner
from resettle.model.snapshot import Snapshot
from resettle.moves.home import Home
from resettle.moves.retention import to_delete
from resettle.moves.stores import MoveStore, ObjectStore
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Drain, Flag
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import dry_run_report
from resettle.report.value import Report
from resettle.runs.drain import DrainRun
from resettle.runs.events import RunEvents
from resettle.runs.leases import RUN_LEASE_SECONDS, RunLease
from resettle.runs.results import carry_out
from resettle.runs.run import LiveRun
from resettle.runs.session import REMIND_SECONDS, Caller, Interrupted, Session, Stop, leaving_in_order

_KINDS_OF_A_MOVE = ["Pod", "Node", "Namespace", "PodDisruptionBudget"]
_KINDS_OF_A_MOVE += (name for name, kind in KINDS.items() if kind.type is Owner)
# The end of a run must not take long. The next run, or the operator, deletes the rest.
_MOST_DELETIONS = 1000


def plan_cluster(home: Home, policy: Policy, name: str, caller: Caller, instance: str = "") -> Report:
    """Make the operator's dry run, which may post events."""
    api = home.api
    spec, notes = with_default_surge(api, policy.spec, caller.must_be_confined)
    policy = replace(policy, spec=spec)
    shared = _shared_cache(caller, spec.kinds_needed())
    snapshot = shared.snapshot() if shared else read_snapshot(api, spec.kinds_needed(), caller.raise_if_stopped)
    snapshot.notes += notes
    snapshot.queries = query_all(api, spec)
    simulation = Simulation(snapshot, spec, home.history(snapshot))
    plan = make_plan(simulation)
    report = dry_run_report(policy, simulation, plan)
    events = RunEvents(api, instance, spec)
    events.pods_stay(snapshot, plan.blocked, StayMark(policy.name, name), spec.scope.namespaces)
    return with_values(report, notes=[*events.close(partial(_must_leave, caller)), *report.notes])


def run_policy(
    home: Home,
    policy: Policy,
    name: str,
    lease: RunLease,
    caller: Caller,
    resumes_since: datetime | None = None,
    drain: Drain | None = None,
) -> tuple[Report, Stop]:
    """Raise Interrupted or ClusterError until the run has begun to plan."""
    api = home.api
    notes: list[str] = []
    if drain:
        require_rights_to_drain(api)
    # This is long enough, in any case, for the Lease of a run that was killed to expire.
    patience = max(parse_duration(policy.spec.max_run_duration), 2 * RUN_LEASE_SECONDS)
    with _turn(home, lease, caller, policy.spec, notes, patience) as (store, events):
        started_at = datetime.now(UTC)
        if isinstance(store, ObjectStore):
            retry_read(partial(store.require_current_crd, home.namespace), threading.Event(), FIRST_CONTACT_PATIENCE)
        # The wait for the Lease can be long, so the rights are looked at after it.
        require_rights(api, policy.spec, caller.must_be_confined)
        spec, about_rights = with_default_surge(api, policy.spec, caller.must_be_confined)
        policy = replace(policy, spec=spec)
        with _watching(home, caller, spec.kinds_needed()) as cluster:
            session = Session(cluster, Clock(), store, lease, caller, events, home.namespace)
            session.heeds_pause = not (drain and Flag.IGNORE_PAUSE in drain.flags)
            with leaving_in_order(session):
                notes += session.recover(partial(_migrate, home, store))
            first = cluster.snapshot()
            if spec.surges and POD_AUTOSCALER not in first.kinds:
                raise Unreachable("The HorizontalPodAutoscalers could not be listed, and a surge must know them.")
            first.notes += about_rights
            first.queries = query_all(api, spec)
            ignored = _still_ignored(home, first)
            if drain:
                report, stop = DrainRun(session, policy, name, first, ignored, drain).execute(started_at)
            else:
                run = LiveRun(session, policy, name, first, ignored_owners=ignored, resumes_since=resumes_since)
                report, stop = carry_out(session, run, policy, name, started_at)
        notes += _close_records(session, stop)
    return with_values(report, notes=[*notes, *report.notes]), stop


def recover(home: Home, lease: RunLease, caller: Caller, *, take_back: bool = False) -> list[str]:
    """Finish the open moves with no policy, or take the surges back. Return a sentence for each thing that is left."""
    with (
        _turn(home, lease, caller, None, [], float("inf")) as (store, events),
        _watching(home, caller, _KINDS_OF_A_MOVE) as cluster,
    ):
        session = Session(cluster, Clock(), store, lease, caller, events, home.namespace)
        with leaving_in_order(session):
            # Marks must come off even where the installation is too old to take the migrated records.
            migrate = (lambda: None) if take_back else partial(_migrate, home, store)
            problems = session.recover(migrate, take_back=take_back)
        return [*problems, *session.leave()]


def _watching(home: Home, caller: Caller, kinds: Iterable[str]) -> AbstractContextManager[LiveCluster]:
    shared = _shared_cache(caller, kinds)
    return nullcontext(shared) if shared else LiveCluster(home.api, kinds, caller.raise_if_stopped)


def _shared_cache(caller: Caller, kinds: Iterable[str]) -> LiveCluster | None:
    """Return the caller's cache if it will do. Where it will not, a new list is more current, or says what is wrong."""
    metrics = {name for name in kinds if KINDS[name].is_metrics}
    cluster = caller.cluster
    if cluster is None or cluster.problem or not cluster.watched_kinds >= set(kinds) - metrics:
        return None
    cluster.read_unwatched(metrics, caller.raise_if_stopped)
    return cluster


@contextmanager
def _turn(
    home: Home, lease: RunLease, caller: Caller, spec: PolicySpec | None, notes: list[str], patience: float
) -> Iterator[tuple[MoveStore, RunEvents]]:
    """Hold the run Lease meanwhile, if this account may. What goes wrong beside the moves is added to the notes."""
    home.require_certain("Live runs must share one Lease")
    give_up_at = time.monotonic() + patience
    remind_at: dict[str, float] = {}

    def while_waiting(holder: str) -> None:
        caller.raise_if_stopped()
        if holder and time.monotonic() >= remind_at.get(holder, 0):
            remind_at[holder] = time.monotonic() + REMIND_SECONDS
            caller.say(f"Waiting for another live run to end: {holder} has the Lease {lease.name}.")
        if time.monotonic() > give_up_at:
            raise Interrupted(Stop("Stopped", "Another live run did not end within maxRunDuration."))

    refusal = lease.take(while_waiting)
    # With nothing installed, the Lease is all that resettle leaves in a cluster.
    events = RunEvents(home.api if home.has_crd else None, lease.holder.rpartition("/")[2], spec)
    try:
        if refusal:
            forgets = "" if home.has_crd else " It knows of no earlier run, and later runs will not know of it."
            notes.append(f"This run has no Lease, so another could overlap with it.{forgets} {refusal}")
            caller.say(notes[-1], logging.WARNING)
        yield MoveStore() if refusal and not home.has_crd else home.store(lease.holder), events
    finally:
        notes += events.close(partial(_must_leave, caller))
        lease.release()


def _migrate(home: Home, store: MoveStore) -> None:
    # Records that last only as long as this process must not take the place of those that are stored.
    if type(store) is not MoveStore:
        home.migrate(store)


def _still_ignored(home: Home, snapshot: Snapshot) -> frozenset[str]:
    """An owner that has been mended holds its namespace again if it fails anew."""
    ignored = home.ignored_owners()
    if mended := ignored and ignored - {error.owner.metadata.uid for error in creation_errors(snapshot)}:
        try:
            home.change_ignored_owners(remove=mended)
        except ClusterError as error:
            if not has_status(error, 403):
                raise
    return frozenset(ignored.difference(mended))


def _close_records(session: Session, stop: Stop) -> list[str]:
    """Delete the records that are no longer needed. Return a note if any write has failed."""
    reconciler = session.reconciler
    if reconciler.unwritten:
        return [f"Not every PodMove could be brought up to date, so a later run does that. {reconciler.write_error}"]
    try:
        # A run that is resumed needs its records for the limits.
        if not stop.leaves and not stop.retry:
            session.store.delete(to_delete(list(reconciler.moves.values()), datetime.now(UTC))[:_MOST_DELETIONS])
    except ClusterError as error:
        return [f"Not every old PodMove could be deleted. {error}"]
    return []


def _must_leave(caller: Caller) -> bool:
    stop = caller.stop()
    return stop is not None and stop.leaves
