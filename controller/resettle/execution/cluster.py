"""All that a live run needs of a cluster. `LiveCluster` is the real one."""

from datetime import datetime
from typing import Any, Protocol

from resettle.cluster.eviction import Answer
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot


class Cluster(Protocol):
    @property
    def problem(self) -> str | None:
        """Why the watched view may be out of date."""

    def snapshot(self) -> Snapshot:
        """The watched view, as a copy."""

    def pods_of(self, namespace: str) -> list[Pod]:
        """From the watched view."""

    def pod(self, key: str) -> Pod | None:
        """From the watched view."""

    def wait(self, timeout: float) -> bool:
        """Returns as soon as anything has changed since the last call, and says whether it has."""

    def confirm(self, kind: str, key: str) -> Any:
        """Reads one object from the API server, and updates the view. None if it is gone. Raises ClusterError."""

    def failed_creates(self, namespace: str, since: datetime) -> dict[str, FailedCreate]:
        """Reads these events from the API server, by the owner's UID, and updates the view."""

    def evict(self, pod: Pod, grace: int | None) -> Answer:
        """Sends one request to the Eviction API."""
