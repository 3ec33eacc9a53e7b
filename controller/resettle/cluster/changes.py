"""All that resettle changes on pods and nodes, and the single reads that it takes to put that back."""

import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from resettle.cluster.cache.listing import list_kind
from resettle.cluster.cache.reading import add_object
from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import is_transient, retry_on_conflict
from resettle.cluster.eviction import Answer, evict
from resettle.cluster.resources.common import MERGE_PATCH, STRATEGIC_PATCH, get_or_none
from resettle.errors import ClusterError
from resettle.model.detached import is_detached
from resettle.model.kinds import KINDS
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.taints import STEERING_KEY, steering_deadline, steering_taint_until

_TIMEOUT = 10.0


class ClusterChanges:
    """It watches nothing, so it costs little to make. Every method but `evict` raises ClusterError."""

    def __init__(self, api: Api, stop: threading.Event | None = None) -> None:
        self._api = api
        self._stop = stop or threading.Event()

    def confirm(self, kind: str, key: str) -> Any:
        snapshot = Snapshot(datetime.now(UTC))
        add_object(self._api, snapshot, KINDS[kind], key)
        return snapshot.table(kind).get(key)

    def list_pods(self, namespace: str, selector: str) -> list[Pod]:
        """In all namespaces, if none is given."""
        listing = list_kind(self._api, KINDS["Pod"], self._stop, namespace, selector)
        return list(listing.builder.snapshot.pods.values())

    def list_nodes(self) -> list[Node]:
        return list(list_kind(self._api, KINDS["Node"], self._stop).builder.snapshot.nodes.values())

    def evict(self, pod: Pod, grace: int | None) -> Answer:
        if not is_detached(pod):
            return evict(self._api, pod, grace)
        # Once someone has put the pod back, its replacement goes, so a request that lands late must be refused.
        try:
            body = get_or_none(self._api, KINDS["Pod"].path(pod.key), _TIMEOUT)
        except ClusterError as error:
            return Answer("throttled" if is_transient(error) else "error", str(error))
        if body is None:
            return Answer("gone", "The pod has already left.")
        owners = body["metadata"].get("ownerReferences", [])
        if any(owner.get("controller") and owner["kind"] != "Deployment" for owner in owners):
            return Answer("refused", "Someone else has put the pod back.")
        return evict(self._api, pod, grace, body["metadata"]["resourceVersion"])

    def patch_pod(self, pod: Pod, metadata: Mapping[str, Any]) -> None:
        """With its UID, the patch cannot reach another pod of that name."""
        self._patch(KINDS["Pod"].path(pod.key), {"metadata": {"uid": pod.uid, **metadata}}, STRATEGIC_PATCH)

    def cordon(self, node: str) -> None:
        self._patch(KINDS["Node"].path(node), {"spec": {"unschedulable": True}}, MERGE_PATCH)

    def taint(self, node: str, until: datetime) -> None:
        taint = steering_taint_until(until)
        self._replace_our_taint(node, [{"key": taint.key, "value": taint.value, "effect": taint.effect}], None)

    def untaint(self, node: str, due_by: datetime) -> None:
        """A taint that is to last beyond `due_by` is another run's, and stays."""
        self._replace_our_taint(node, [], due_by)

    def _replace_our_taint(self, node: str, wanted: list[dict[str, str]], due_by: datetime | None) -> None:
        path = KINDS["Node"].path(node)

        def update() -> None:
            body = get_or_none(self._api, path, _TIMEOUT)
            if body is None:
                return
            taints = body.get("spec", {}).get("taints") or []
            ours = [taint for taint in taints if taint["key"] == STEERING_KEY]
            others = [taint for taint in taints if taint["key"] != STEERING_KEY]
            is_not_due = due_by and any(steering_deadline(taint.get("value", "")) > due_by for taint in ours)
            if ours == wanted or is_not_due:
                return
            # A patch replaces the whole list, so without the version it could drop a taint that came meanwhile.
            version = body["metadata"]["resourceVersion"]
            self._patch(
                path, {"metadata": {"resourceVersion": version}, "spec": {"taints": others + wanted}}, MERGE_PATCH
            )

        retry_on_conflict(update)

    def _patch(self, path: str, body: Mapping[str, Any], content_type: str) -> None:
        self._api.request("PATCH", path, body=body, content_type=content_type, timeout=_TIMEOUT)
