"""The one thread that runs policies, one after another, so that no two runs overlap."""

import ctypes
import gc
import logging
import queue
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from resettle.cluster.client.retries import is_transient
from resettle.cluster.resources.runs import create_run, find_record, prune_runs
from resettle.errors import ClusterError
from resettle.operator import status
from resettle.operator.conduct import Conductor, Ended
from resettle.operator.logs import fields
from resettle.operator.policies import Entry
from resettle.operator.services import Services

_RETRY_SECONDS = 1.0
# An API server that has just come back refuses everyone until it has loaded its roles.
_REFUSALS = 4

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._queue: queue.SimpleQueue[Entry] = queue.SimpleQueue()
        self._offered: set[str] = set()

    def offer(self, entry: Entry) -> None:
        """Queues a policy that may have a run due. Whether it has is found out when its turn comes."""
        if entry.object.uid not in self._offered:
            self._offered.add(entry.object.uid)
            self._queue.put(entry)

    def run(self) -> None:
        services = self._services
        while not services.stopping.is_set():
            try:
                entry = self._queue.get(timeout=0.1)
            except queue.Empty:
                continue
            try:
                if (term := services.elector.term()) and self._serve(entry, term):
                    _give_memory_back()
            except ClusterError as error:
                log.warning("Cannot start a run: %s", error, extra=fields(policy=entry.name))
                services.stopping.wait(_RETRY_SECONDS)
            self._offered.discard(entry.object.uid)

    def _serve(self, offered: Entry, term: int) -> bool:
        """Whether there was a run."""
        services = self._services
        written = services.policies.update(offered.object, lambda fresh: status.started(fresh, datetime.now(UTC)))
        if not written or not (run := written[1].status.active_run):
            return False
        before, entry = written
        services.changed.set()
        if before.status.active_run or not entry.policy:
            # This thread is not running it, and only the leader runs any.
            if services.elector.term() == term:
                lost = status.ended(
                    run, "Interrupted", "The operator did not see the run to its end.", datetime.now(UTC)
                )
                self._record(entry, Ended(find_record(services.api, run.name) or lost))
            return False
        about = fields(policy=entry.name, run=run.name, trigger=run.trigger)
        log.info("Starting a %s run.", "dry" if run.dry_run else "live", extra=about)
        conductor = Conductor(services, term, entry, entry.policy, run)
        ended = conductor.conduct()
        self._persist("save what was learnt of the moves", conductor.store.save)
        self._record(entry, ended)
        return True

    def _record(self, entry: Entry, ended: Ended) -> None:
        """Needs no Lease: it starts nothing, and a run that another replica has closed stays as it is."""
        services, run = self._services, ended.run
        well = run.result == "Completed"

        def create() -> None:
            # The garbage collector would remove it, but only later.
            if services.policies.fetch(entry.object):
                create_run(services.api, entry.object, run, ended.report)

        def close() -> None:
            written = services.policies.update(entry.object, lambda fresh: status.closed(fresh, run, datetime.now(UTC)))
            if written and written[1].status.last_run == run:
                services.metrics.count_run(entry.name, run)
                services.announcer.say(entry.object.reference, f"Run{run.result}", run.message, warning=not well)

        about = fields(policy=entry.name, run=run.name, result=run.result)
        log.log(logging.INFO if well else logging.WARNING, "%s", run.message, extra=about)
        self._persist("store the run's report", create)
        if entry.policy:
            keep = entry.policy.spec.history_limit
            self._persist("remove old runs", partial(prune_runs, services.api, entry.object, keep))
        if not self._persist("write the run's result into the status", close):
            services.stopping.wait(_RETRY_SECONDS)
        services.changed.set()

    def _persist(self, what: str, step: Callable[[], object]) -> bool:
        """Outlasts an outage, during which no other run could start anyway."""
        refusals = 0
        while True:
            try:
                step()
                return True
            except ClusterError as error:
                log.warning("Cannot %s: %s", what, error)
                refusals += not is_transient(error)
                if refusals == _REFUSALS or self._services.stopping.wait(_RETRY_SECONDS):
                    return False


def _give_memory_back() -> None:
    """Between runs the operator needs a fraction of what a run does, and glibc would keep the rest."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
