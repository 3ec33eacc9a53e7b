"""Elects one leader among the replicas, and says in the log who it is."""

import logging
import threading
from collections.abc import Callable

from resettle.cluster.client.retries import has_status
from resettle.errors import ClusterError
from resettle.runs.leases import LeaseHolder

log = logging.getLogger(__name__)


class Elector(LeaseHolder):
    def run(self, stop: threading.Event, changed: Callable[[], None]) -> None:
        announced = None
        while not stop.is_set():
            leader = self.other_holder
            try:
                self.step()
            except ClusterError as error:
                if not has_status(error, 409):
                    log.warning("Cannot take or renew the Lease: %s", error)
            if self.other_holder not in ("", leader):
                log.info("Standing by: %s leads.", self.other_holder)
            term = self.term()
            if term != announced:
                announced = term
                if term:
                    log.info("Leading, as %s.", self.identity)
                else:
                    log.warning("No longer leading: the Lease was not renewed in time.")
                changed()
            stop.wait(self.renew_every)

    def step_down(self) -> None:
        try:
            if self.release():
                log.info("Released the Lease.")
        except ClusterError as error:
            log.warning("Cannot release the Lease, so it will expire: %s", error)
