"""`run`: one live run, with progress on standard error, that a signal ends in good order."""

import signal
import sys
import time
from contextlib import suppress

import typer
from msgspec.structs import replace

from resettle.cli.commands.plan import plan
from resettle.cli.sources import Source
from resettle.cluster.client.api import Api
from resettle.coordination.home import Home, find_home
from resettle.coordination.lease_holder import new_identity
from resettle.coordination.memory_store import OptionalMemoryStore
from resettle.coordination.run_lease import SECONDS, RunLease
from resettle.coordination.shared_run import LEASE_LOST, SharedRun
from resettle.errors import ClusterError
from resettle.execution.hooks import Interrupted
from resettle.execution.runs import run_policy
from resettle.model.durations import parse_duration
from resettle.policy.schema import Policy
from resettle.recording.run_records import RunRecords
from resettle.report.value import Report
from resettle.wording import printable

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Console(SharedRun):
    def __init__(self, api: Api, home: Home, policy: Policy) -> None:
        identity = new_identity()
        lease = RunLease(api, home.namespace, identity)
        store = OptionalMemoryStore(home.memory_map(api), self.note)
        records = RunRecords(api, policy, identity, identity, is_operator=False)
        super().__init__(policy, identity, lease, store, records)
        self.failure: str | None = None
        self._signal: str | None = None
        # Long enough, in any case, for the Lease of a run that was killed to expire.
        self._wait_until = time.monotonic() + max(parse_duration(policy.spec.max_run_duration), 2 * SECONDS)

    def on_signal(self, number: int, _: object) -> None:
        self._signal = signal.Signals(number).name
        # A second one ends the process at once.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)

    def wait_for_lease(self, holder: str) -> None:
        super().wait_for_lease(holder)
        if time.monotonic() > self._wait_until:
            raise Interrupted("Another live run did not end within maxRunDuration.")

    def stop_reason(self) -> str | None:
        if self._signal:
            return f"The run was interrupted ({self._signal})."
        return LEASE_LOST if self._lease.is_lost else self.failure

    def must_leave(self) -> bool:
        return self._signal is not None or self._lease.is_lost

    def give_up(self, message: str, may_pass: bool) -> None:
        self.failure = message

    def progress(self, message: str) -> None:
        # A closed pipe must not break a run off between an eviction and its report.
        with suppress(OSError):
            print(time.strftime("%H:%M:%S"), printable(message), file=sys.stderr, flush=True)

    def close(self) -> None:
        try:
            self._store.save()
        except ClusterError as error:
            self.note(f"What was learnt of the moves could not be saved. {error}")
        self.close_records()
        self._lease.release()


def run(source: Source, policy: Policy, wait_timeout: float | None) -> Report:
    spec = policy.spec
    if spec.dry_run or spec.suspend:
        held = _why_dry(policy)
        print(printable(held), file=sys.stderr)
        report = plan(source, policy, [], narrowed=False)
        return replace(report, notes=[held, *report.notes])

    api = source.api
    console = _Console(api, find_home(api, source.operator_namespace), policy)
    for number in _SIGNALS:
        signal.signal(number, console.on_signal)
    try:
        report = run_policy(api, policy, hooks=console, wait_timeout=wait_timeout)
    except Interrupted as error:
        print(f"{error} Nothing was evicted.", file=sys.stderr)
        raise typer.Exit(3) from None
    finally:
        console.close()
    # The executor knows only that it was told to stop.
    if report.run and console.failure and report.run.message.startswith(console.failure):
        report = replace(report, run=replace(report.run, result="Failed"))
    return console.with_notes(report)


def _why_dry(policy: Policy) -> str:
    if not policy.spec.suspend:
        return f"The policy {policy.name} has dryRun on, so nothing is evicted. To evict, add --evict."
    state = "is suspended and has dryRun on" if policy.spec.dry_run else "is suspended"
    where = f" in the output of {policy.printed_by}" if policy.printed_by else ""
    # That command prints every policy in dry run.
    also = ", and add --evict" if policy.spec.dry_run or policy.printed_by else ""
    remedy = f"To evict, set spec.suspend: false{where}{also}."
    return f"The policy {policy.name} {state}, so nothing is evicted. {remedy}"
