"""The one simulation of a live run. It follows the watches, so a look costs only as much as has changed."""

import gc
from dataclasses import replace

from resettle.execution.cluster import Cluster
from resettle.execution.run_state import RunState
from resettle.model.snapshot import Snapshot
from resettle.planning.simulation import Simulation
from resettle.policy.schema import PolicySpec

_MANY_PODS = 5000


class CurrentSimulation:
    def __init__(self, cluster: Cluster, first: Snapshot, spec: PolicySpec, state: RunState) -> None:
        self._cluster = cluster
        self._spec = spec
        self._state = state
        # New samples would show only a part of this run's moves, so it goes by the first and adds its moves to them.
        self._node_metrics = first.node_metrics
        self._pod_metrics = first.pod_metrics
        self._queries = first.queries
        self._is_large = len(first.pods) > _MANY_PODS
        self._simulation: Simulation | None = None

    def get(self) -> Simulation:
        """Of the cluster as the watches show it now. What an earlier call gave must no longer be used."""
        history = self._state.history()
        # Taken before any snapshot, so that no change falls between the two.
        delta = self._cluster.delta()
        if self._simulation and not self._simulation.update(delta, history):
            self._simulation = None
            if self._is_large:
                # A simulation refers to itself, and has too few objects for its size to set the collector off.
                gc.collect()
        if self._simulation is None:
            self._simulation = Simulation(self._snapshot(), self._spec, history)
        return self._simulation

    def _snapshot(self) -> Snapshot:
        watched = self._cluster.snapshot()
        return replace(watched, node_metrics=self._node_metrics, pod_metrics=self._pod_metrics, queries=self._queries)
