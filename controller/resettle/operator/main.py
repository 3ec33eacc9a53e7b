"""`resettle operator`: starts the operator's threads, and ends them in order."""

import logging
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Literal

from prometheus_client import disable_created_metrics

from resettle.cluster.client.api import Api
from resettle.cluster.resources.events import Events
from resettle.cluster.resources.lease import Leases
from resettle.cluster.resources.memory import MemoryMap
from resettle.errors import InputError
from resettle.operator import logs
from resettle.operator.announcer import Announcer
from resettle.operator.cron import CronLoop
from resettle.operator.election import Elector
from resettle.operator.endpoints import Endpoints, parse_address
from resettle.operator.metrics import Metrics
from resettle.operator.policies import Policies
from resettle.operator.services import Services
from resettle.operator.watch import PolicyWatch
from resettle.operator.worker import Worker

# Long enough for an eviction that was just sent. With the steps after it, this fits the pod's grace period of 60 s.
_RUN_END_SECONDS = 40.0

log = logging.getLogger(__name__)


def serve(
    *,
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    listen: str,
    log_format: Literal["text", "json"],
    lease_seconds: float,
) -> int:
    """Runs until SIGTERM or SIGINT, and returns the exit status."""
    address = parse_address(listen)
    if not 1 <= lease_seconds <= 3600:
        raise InputError("--lease-duration must be between 1s and 1h.")
    api = Api.connect(kubeconfig, context)
    logs.set_up(log_format)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    services = _services(api, namespace or api.namespace or "resettle", lease_seconds)
    worker = Worker(services)
    cron = CronLoop(services, worker.offer)
    watch = PolicyWatch(api, services.changed.set)
    endpoints = Endpoints(address, {"/healthz": cron.stuck, "/readyz": cron.unready}, services.metrics.registry)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: _on_signal(number, services.stopping))
    host, port = endpoints.socket.getsockname()[:2]
    started = logs.fields(namespace=services.namespace, listen=f"{host}:{port}")
    log.info("resettle %s has started.", version("resettle"), extra=started)
    run_ended = threading.Event()
    threads = _Threads(services.stopping)
    threads.start("endpoints", endpoints.serve_forever)
    threads.start("watch", lambda: watch.run(services.stopping, lambda: not cron.unready()))
    threads.start("cron", cron.run)
    working = threads.start("worker", worker.run)
    electing = threads.start("elector", lambda: services.elector.run(run_ended, services.changed.set))
    announcing = threads.start("announcer", lambda: services.announcer.run(run_ended))

    # Polled, because a signal handler must not take a lock that the thread it interrupts may hold.
    while not services.stopping.is_set():
        time.sleep(0.1)
    log.info("Shutting down.")
    working.join(_RUN_END_SECONDS)
    run_ended.set()
    electing.join(5)
    if not working.is_alive() and not electing.is_alive():
        threads.start("release", services.elector.release).join(5)
    announcing.join(5)
    return 1 if threads.failed else 0


def _on_signal(number: int, stopping: threading.Event) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
    stopping.set()


def _services(api: Api, namespace: str, lease_seconds: float) -> Services:
    # A restarted container has the same host name, but must not pass for the process before it.
    identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
    elector = Elector(Leases(api, namespace, timeout=lease_seconds / 3), identity, lease_seconds)
    policies = Policies(api)
    return Services(
        api=api,
        namespace=namespace,
        memory_map=MemoryMap(api, namespace),
        policies=policies,
        elector=elector,
        announcer=Announcer(Events(api, identity)),
        metrics=Metrics(lambda: elector.term() is not None, lambda: policies.known.values()),
        stopping=threading.Event(),
        changed=threading.Event(),
    )


class _Threads:
    """An operator that has lost a thread would look alive and do nothing, so it shuts down to be restarted."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self.failed = False

    def start(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception:
                log.exception("The %s thread has failed.", name)
                self.failed = True
                self._stopping.set()

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        return thread
