"""The Leases: one that the operator's replicas compete for, and one that live runs do."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from resettle.cluster.client.api import Api
from resettle.cluster.resources.common import LABELS, MERGE_PATCH, get_or_none

LEADER_LEASE = "resettle"
RUN_LEASE = "resettle-run"


@dataclass(frozen=True)
class Lease:
    body: dict[str, Any]

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.body.get("spec", {}))

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.body["metadata"].get("annotations", {}))

    @property
    def holder(self) -> str:
        return str(self.spec.get("holderIdentity", ""))

    @property
    def seconds(self) -> int:
        return int(self.spec.get("leaseDurationSeconds", 0))

    @property
    def transitions(self) -> int:
        return int(self.spec.get("leaseTransitions", 0))


class Leases:
    """Each write fails with 409 unless the Lease is still as it was read."""

    def __init__(self, api: Api, namespace: str, timeout: float, name: str = LEADER_LEASE) -> None:
        self._api = api
        self._name = name
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self.path = f"{self._collection}/{name}"
        self._timeout = timeout

    def read(self) -> Lease | None:
        body = get_or_none(self._api, self.path, self._timeout)
        return Lease(body) if body else None

    def hold(self, lease: Lease | None, holder: str, seconds: int) -> Lease:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec: dict[str, Any] = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now}
        if lease is None:
            return self._create({}, spec | {"acquireTime": now})
        if lease.holder != holder:
            spec |= {"acquireTime": now, "leaseTransitions": lease.transitions + 1}
        return self._put(lease, spec)

    def release(self, lease: Lease) -> None:
        self._put(lease, {"holderIdentity": ""})

    def annotate(self, lease: Lease | None, changes: Mapping[str, str | None]) -> Lease:
        """None removes an annotation. The Lease's holder stays as it is."""
        merged = {**(lease.annotations if lease else {}), **changes}
        annotations = {key: value for key, value in merged.items() if value is not None}
        if lease is None:
            return self._create(annotations, {})
        return self._put(Lease(lease.body | {"metadata": lease.body["metadata"] | {"annotations": annotations}}), {})

    def patch_annotations(self, lease: Lease, changes: Mapping[str, str]) -> Lease:
        """Unlike `annotate`, this sends only the changes. It takes the right to patch."""
        patch = {"metadata": {"resourceVersion": lease.body["metadata"]["resourceVersion"], "annotations": changes}}
        return Lease(self._api.json("PATCH", self.path, body=patch, content_type=MERGE_PATCH, timeout=self._timeout))

    def _create(self, annotations: dict[str, str], spec: dict[str, Any]) -> Lease:
        body = {"metadata": {"name": self._name, "labels": LABELS, "annotations": annotations}, "spec": spec}
        return Lease(self._api.json("POST", self._collection, body=body, timeout=self._timeout))

    def _put(self, lease: Lease, changes: dict[str, Any]) -> Lease:
        body = lease.body | {"spec": lease.spec | changes}
        return Lease(self._api.json("PUT", self.path, body=body, timeout=self._timeout))
