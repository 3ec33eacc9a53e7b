"""`run`: one live run, with progress on standard error, that a signal ends in good order."""

import signal
import sys
import time
from contextlib import suppress

import typer
from msgspec.structs import replace

from resettle.cluster.client.api import Api
from resettle.execution.hooks import Interrupted, RunHooks
from resettle.execution.runs import run_policy
from resettle.policy.schema import Policy
from resettle.report.value import Report
from resettle.wording import printable

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Console(RunHooks):
    def __init__(self) -> None:
        self._signal: str | None = None

    def on_signal(self, number: int, _: object) -> None:
        self._signal = signal.Signals(number).name
        # A second one ends the process at once.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)

    def stop_reason(self) -> str | None:
        return self._signal and f"The run was interrupted ({self._signal})."

    def must_leave(self) -> bool:
        return self._signal is not None

    def progress(self, message: str) -> None:
        # A closed pipe must not break a run off between an eviction and its report.
        with suppress(OSError):
            print(time.strftime("%H:%M:%S"), printable(message), file=sys.stderr, flush=True)


def run(api: Api, policy: Policy, wait_timeout: float | None) -> Report:
    console = _Console()
    spec = policy.spec
    for number in _SIGNALS:
        signal.signal(number, console.on_signal)
    held = ""
    if spec.dry_run:
        held = f"The policy {policy.name} has dryRun on, so nothing is evicted. Set spec.dryRun: false to evict."
    elif spec.suspend:
        held = f"The policy {policy.name} is suspended, so nothing is evicted. Set spec.suspend: false to evict."
        policy = Policy(policy.name, spec.model_copy(update={"dry_run": True}))
    if held:
        print(printable(held), file=sys.stderr)
    try:
        report = run_policy(api, policy, hooks=console, wait_timeout=wait_timeout)
    except Interrupted as error:
        print(f"{error} Nothing was evicted.", file=sys.stderr)
        raise typer.Exit(3) from None
    return replace(report, notes=[held, *report.notes]) if held else report
