"""All that a live run needs of a cluster. `LiveCluster` is the real one."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Protocol

from resettle.cluster.eviction import Answer
from resettle.model.delta import Delta
from resettle.model.meta import OwnerReference
from resettle.model.owners import FailedCreate
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot


class Changes(Protocol):
    """What it takes to change pods and nodes, and to put them back. All but `evict` raise ClusterError."""

    def confirm(self, kind: str, key: str) -> Any:
        """Reads one object from the API server, and updates any watched view. None if it is gone."""

    def list_pods(self, namespace: str, selector: str) -> list[Pod]:
        """From the API server."""

    def evict(self, pod: Pod, grace: int | None) -> Answer:
        """Sends one request to the Eviction API."""

    def patch_pod(self, pod: Pod, metadata: Mapping[str, Any]) -> None:
        """Sends one merge patch."""

    def taint(self, node: str, until: datetime) -> None:
        """Adds or renews the steering taint."""

    def untaint(self, node: str, due_by: datetime) -> None:
        """Removes it, unless it is to last beyond that time."""


class Cluster(Changes, Protocol):
    @property
    def problem(self) -> str | None:
        """Why the watched view may be out of date."""

    def confirm_all(self, objects: list[tuple[str, str]]) -> list[Any]:
        """`confirm` for each kind and key, side by side."""

    def snapshot(self) -> Snapshot:
        """The watched view, as a copy."""

    def delta(self) -> Delta:
        """What has changed in the watched view since the last call, metrics aside. Only CurrentSimulation calls it."""

    def pods_of(self, namespace: str) -> list[Pod]:
        """From the watched view."""

    def pods_owned_by(self, namespace: str, owner: OwnerReference) -> list[Pod]:
        """From the watched view: those whose controller has that UID and name."""

    def pod(self, key: str) -> Pod | None:
        """From the watched view."""

    def watched(self, kind: str, key: str) -> Any:
        """From the watched view."""

    def wait(self, timeout: float) -> bool:
        """Returns as soon as anything has changed since the last call, and says whether it has."""

    def failed_creates(self, namespace: str, since: datetime) -> dict[str, FailedCreate]:
        """Reads these events from the API server, by the owner's UID, and updates the view."""
