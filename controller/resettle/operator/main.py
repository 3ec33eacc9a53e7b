"""`resettle operator`: runs kopf with our handlers, until a signal comes."""

import asyncio
import logging
import os
import signal
from typing import Literal

import kopf
from prometheus_client import disable_created_metrics

from resettle.allocator import keep_pauses_short
from resettle.cluster.client.api import Api
from resettle.errors import InputError
from resettle.moves.guarding import Times
from resettle.operator import handlers, logs
from resettle.operator.endpoints import listen_on, parse_address
from resettle.operator.lifecycle import Operator

_RESTART_SECONDS = 1.0

log = logging.getLogger(__name__)


def serve(
    *,
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    listen: str,
    log_format: Literal["text", "json"],
    lease_seconds: float,
    drain_guard: str | None,
    guard_times: Times,
) -> int:
    """Returns the exit status."""
    address = parse_address(listen)
    if not 1 <= lease_seconds <= 3600:
        raise InputError("--lease-duration must be between 1s and 1h.")
    guarding = None
    if drain_guard is not None:
        guarding = (parse_address(drain_guard, "--drain-guard"), guard_times)
        # kopf binds the port only later, and would take a failure for a broken watch.
        listen_on(guarding[0], reuse_port=True).close()
        handlers.add_drain_guard()
        keep_pauses_short()
    api = Api.connect(kubeconfig, context)
    logs.set_up(log_format)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    # Without it kopf looks up the user's name, which an arbitrary UID does not have.
    os.environ.setdefault("POD_ID", "resettle")
    operator = Operator(api, namespace or api.namespace or "resettle", lease_seconds, listen_on(address), guarding)
    asyncio.run(_run(operator))
    return 1 if operator.has_failed else 0


async def _run(operator: Operator) -> None:
    """kopf gives up on a watch that keeps failing, as when the CRD is deleted. So it is started again."""
    while not operator.has_shut_down:
        try:
            await _run_kopf(operator)
        except Exception as error:
            if not operator.has_started:
                raise
            log.warning("The watch on policies broke, and starts again: %s: %s", type(error).__name__, error)
            await asyncio.sleep(_RESTART_SECONDS)
        else:
            # Only a signal ends kopf with no error. It may have come before our handler replaced kopf's.
            operator.stopping.set()


async def _run_kopf(operator: Operator) -> None:
    started = asyncio.Event()
    stop = asyncio.Event()
    # Made before kopf starts, as kopf cancels all younger tasks when it ends.
    stopper = asyncio.create_task(_stop_kopf_with(operator, started, stop))
    try:
        await kopf.operator(
            registry=handlers.registry,
            memo=operator,
            standalone=True,
            clusterwide=True,
            ready_flag=started,
            stop_flag=stop,
        )
    finally:
        stopper.cancel()


async def _stop_kopf_with(operator: Operator, started: asyncio.Event, stop: asyncio.Event) -> None:
    # If it were stopped during its startup, kopf would skip the cleanup.
    await started.wait()
    # With kopf's own signal handler, a run would go on evicting until kopf had closed its watch.
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, _on_signal, operator, number)
    # Polled, since any of the operator's threads may set it.
    while not operator.stopping.is_set():
        await asyncio.sleep(0.1)
    stop.set()


def _on_signal(operator: Operator, number: int) -> None:
    operator.stopping.set()
    signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
