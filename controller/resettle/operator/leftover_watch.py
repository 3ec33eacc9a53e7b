"""Undoes what any run has left, once its time is up, whether or not a policy exists."""

import logging
import threading
import time
from datetime import UTC, datetime

from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import Api
from resettle.cluster.rights import PATCH_NODES, PATCH_PODS, PATCH_RIGHTS, may
from resettle.errors import ClusterError
from resettle.execution.clock import Clock
from resettle.execution.undo import undo
from resettle.model.detached import DETACHED_LABEL
from resettle.model.leftovers import Leftovers
from resettle.operator.confinement import Confinement
from resettle.operator.election import Elector

_LOOK_EVERY_SECONDS = 30.0
_WARN_EVERY_SECONDS = 600.0
_TICK_SECONDS = 0.5

log = logging.getLogger(__name__)


class LeftoverWatch:
    def __init__(self, api: Api, confinement: Confinement, elector: Elector, stopping: threading.Event) -> None:
        self._api = api
        self._confinement = confinement
        self._cluster = ClusterChanges(api, stopping)
        self._elector = elector
        self._stopping = stopping
        self._next_warning = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            pause = _TICK_SECONDS
            if self._elector.term() is not None:
                try:
                    pause = self._look()
                except ClusterError as error:
                    log.warning("Cannot look for detached pods and steering taints: %s", error)
                    pause = _LOOK_EVERY_SECONDS / 3
            self._stopping.wait(pause)

    def _look(self) -> float:
        """Returns the seconds until the next look."""
        granted = [right for right in PATCH_RIGHTS.values() if may(self._api, right)]
        # What follows also uses a right that is not confined, since no pod may stay detached.
        self._confinement.check(granted)
        # Both lists are costly in a large cluster. An operator that cannot act only warns of pods, and seldom.
        pods = []
        if PATCH_PODS in granted or time.monotonic() >= self._next_warning:
            pods = self._cluster.list_pods("", DETACHED_LABEL)
            self._next_warning = time.monotonic() + _WARN_EVERY_SECONDS
        nodes = self._cluster.list_nodes() if PATCH_NODES in granted else []
        leftovers = Leftovers.among(pods, nodes)
        now = datetime.now(UTC)
        for problem in undo(self._cluster, Clock(), leftovers.due_by(now), lambda done: log.warning("%s", done)):
            log.error("%s To try with other credentials: resettle undo", problem)
        later = [(deadline - datetime.now(UTC)).total_seconds() for deadline in leftovers.deadlines if deadline > now]
        return max(_TICK_SECONDS, min([_LOOK_EVERY_SECONDS, *later]))
