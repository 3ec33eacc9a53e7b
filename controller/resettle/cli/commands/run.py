"""`run` and `undo`: the commands that take the run Lease, and change pods or nodes."""

import logging
import math
import signal
import sys
import time
from contextlib import suppress

import typer
from msgspec.structs import replace

from resettle.cli.commands.plan import plan
from resettle.cli.sources import Source
from resettle.cluster.changes import ClusterChanges
from resettle.errors import ClusterError
from resettle.model.detached import DETACHED_LABEL, HASH_TAKEN_LABEL, Marks
from resettle.moves.home import find_home
from resettle.policy.drain import Drain
from resettle.policy.schema import Policy
from resettle.report.value import Report
from resettle.runs.leases import RunLease, new_identity
from resettle.runs.policies import recover, run_policy
from resettle.runs.session import Caller, Interrupted, Stop
from resettle.wording import printable

# A terminal that closes sends SIGHUP, which Windows lacks.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _Console(Caller):
    """It shows progress on standard error, and lets a signal end the run in good order."""

    def __init__(self, timeout: float | None = None) -> None:
        self._give_up_at = time.monotonic() + (timeout or math.inf)
        self._signal: str | None = None
        for number in _SIGNALS:
            # Under nohup, the run is meant to outlive its terminal.
            if number.name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._on_signal)

    def stop(self, *, ask_server: bool = False) -> Stop | None:
        if self._signal:
            return Stop("Stopped", f"The run was interrupted ({self._signal}).", leaves=True)
        return Stop("Stopped", "--timeout is over.", leaves=True) if time.monotonic() > self._give_up_at else None

    def say(self, message: str, level: int = logging.INFO) -> None:
        # A closed pipe must not break a run off between an eviction and its report.
        with suppress(OSError):
            print(time.strftime("%H:%M:%S"), printable(message), file=sys.stderr, flush=True)

    def _on_signal(self, number: int, _: object) -> None:
        self._signal = self._signal or signal.Signals(number).name
        # A second one ends the process at once. But a terminal that closes sends SIGHUP twice.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_IGN if each.name == "SIGHUP" else signal.SIG_DFL)


def run(source: Source, policy: Policy) -> Report:
    spec = policy.spec
    if spec.dry_run or spec.suspend:
        held = _why_dry(policy)
        print(printable(held), file=sys.stderr)
        report = plan(source, policy, [], narrowed=False)
        return replace(report, notes=[held, *report.notes])
    return run_live(source, policy)


def run_live(source: Source, policy: Policy, drain: Drain | None = None) -> Report:
    console = _Console(drain.timeout if drain else None)
    home = find_home(source.api, source.operator_namespace)
    identity = new_identity()
    lease = RunLease(home.api, home.namespace, identity)
    try:
        report, _ = run_policy(home, policy, identity, lease, console, drain=drain)
    except Interrupted as error:
        if error.stop.result == "Failed":
            raise ClusterError(str(error)) from None
        print(f"{error} It has started no move.", file=sys.stderr)
        raise typer.Exit(3) from None
    return report


def undo(source: Source) -> None:
    cluster = ClusterChanges(source.api)
    pods = [pod for label in (DETACHED_LABEL, HASH_TAKEN_LABEL) for pod in cluster.list_pods("", label)]
    if not Marks.among(pods, cluster.list_nodes()).deadlines:
        print("Nothing to undo: no pod is detached, and no node has the steering taint.")
        return
    home = find_home(source.api, source.operator_namespace)
    try:
        problems = recover(home, RunLease(home.api, home.namespace, new_identity()), _Console(), take_back=True)
    except Interrupted as error:
        problems = [str(error)]
    if problems:
        raise ClusterError(" ".join(problems))
    print("No pod is detached any more, and no node has the steering taint.")


def _why_dry(policy: Policy) -> str:
    if not policy.spec.suspend:
        return f"The policy {policy.name} has dryRun on, so nothing is evicted. To evict, add --evict."
    state = "is suspended and has dryRun on" if policy.spec.dry_run else "is suspended"
    also = " --evict" if policy.spec.dry_run else ""
    remedy = f"To evict, add --set suspend=false{also}."
    return f"The policy {policy.name} {state}, so nothing is evicted. {remedy}"
