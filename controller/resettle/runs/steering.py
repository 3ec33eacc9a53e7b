"""The taints that a live run has on nodes. Each says by when it must be gone, and is renewed while it is needed."""

from datetime import datetime, timedelta

from resettle.clock import Clock
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import ApiError
from resettle.cluster.client.retries import may_have_happened
from resettle.errors import ClusterError
from resettle.model.nodes import Node

# No longer than the shortest surge may last.
_LASTS = timedelta(seconds=45)
_RENEW_WITHIN = timedelta(seconds=20)
# The scheduler's cache cannot be seen. Its watch gets a change about when ours does, and this is the margin.
_SCHEDULER_LAG = 0.5
_LONGEST_WATCH_LAG = 5.0
_POLL_SECONDS = 0.05
# This is well within the time that the operator gets to shut down.
_PATIENCE_TO_LEAVE = 10.0


class Steering:
    """Its methods raise ClusterError, and go on where they were when called again."""

    def __init__(self, cluster: LiveCluster, clock: Clock) -> None:
        self._cluster = cluster
        self._clock = clock
        self._until: dict[str, datetime] = {}  # Every node that may have our taint.
        self._in_doubt: set[str] = set()  # Those for which a request got no clear answer.
        self._changed: set[str] = set()  # Those that the scheduler may still see as they were.

    @property
    def tainted(self) -> frozenset[str]:
        return frozenset(self._until)

    def keep_only(self, nodes: frozenset[str]) -> None:
        """Afterwards just these nodes have our taint. The others lose it first, so that the limit holds."""
        refusals = []
        for node in sorted(self.tainted - nodes):
            try:
                self._cluster.untaint(node, due_by=self._until[node])
            except ApiError as error:
                # One node's refusal must not keep the others tainted.
                refusals.append(error)
            else:
                del self._until[node]
                self._changed.add(node)
        if refusals:
            raise refusals[0]
        for node in sorted(nodes):
            until = self._until.get(node)
            if until is None or node in self._in_doubt or until - self._clock.now() < _RENEW_WITHIN:
                self._taint(node)

    def remove_all(self) -> None:
        """Keep trying for a few seconds. `tainted` then has the nodes that still have the taint."""
        give_up_at = self._clock.monotonic() + _PATIENCE_TO_LEAVE
        while self.tainted and self._clock.monotonic() < give_up_at:
            try:
                self.keep_only(frozenset())
            except ClusterError:
                self._clock.sleep(2 * _POLL_SECONDS)

    def wait_for_scheduler(self) -> bool:
        """False if our own watch does not show the last changes, so that the scheduler's may not either."""
        if not self._changed:
            return True
        give_up_at = self._clock.monotonic() + _LONGEST_WATCH_LAG
        while not all(map(self._is_as_watched, self._changed)):
            if self._clock.monotonic() > give_up_at:
                return False
            self._clock.sleep(_POLL_SECONDS)
        self._clock.sleep(_SCHEDULER_LAG)
        self._changed.clear()
        return True

    def _taint(self, node: str) -> None:
        is_new = node not in self._until
        self._until[node] = self._clock.now() + _LASTS
        self._in_doubt.add(node)
        try:
            self._cluster.taint(node, self._until[node])
        except ClusterError as error:
            if is_new and not may_have_happened(error):
                del self._until[node]
            raise
        self._in_doubt.remove(node)
        if is_new:
            self._changed.add(node)

    def _is_as_watched(self, name: str) -> bool:
        node: Node | None = self._cluster.watched("Node", name)
        return node is None or (node.steering_taint is not None) == (name in self._until)
