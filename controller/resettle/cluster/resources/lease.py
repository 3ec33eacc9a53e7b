"""The Leases: one that the operator's replicas compete for, and one that live runs do."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from resettle.cluster.client.api import Api
from resettle.cluster.resources.common import LABELS, TIMEOUT, get_or_none

LEADER_LEASE = "resettle"
RUN_LEASE = "resettle-run"
_API = "/apis/coordination.k8s.io/v1"


def leases_path(namespace: str) -> str:
    return f"{_API}/namespaces/{namespace}/leases"


def operator_namespaces(api: Api) -> list[str]:
    """Where an operator leads or, if none does, where one has led."""
    labels = ",".join(f"{key}={value}" for key, value in LABELS.items())
    query = {"fieldSelector": f"metadata.name={LEADER_LEASE}", "labelSelector": labels}
    found = api.json("GET", f"{_API}/leases", query=query, timeout=TIMEOUT)
    leases = [Lease(body) for body in found.get("items") or []]
    held = [lease for lease in leases if lease.holder]
    return [lease.body["metadata"]["namespace"] for lease in held or leases]


@dataclass(frozen=True)
class Lease:
    body: dict[str, Any]

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.body.get("spec", {}))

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
        self._path = leases_path(namespace)
        self._timeout = timeout

    def read(self) -> Lease | None:
        body = get_or_none(self._api, f"{self._path}/{self._name}", self._timeout)
        return Lease(body) if body else None

    def hold(self, lease: Lease | None, holder: str, seconds: int) -> Lease:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec: dict[str, Any] = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now}
        if lease is None:
            body = {"metadata": {"name": self._name, "labels": LABELS}, "spec": spec | {"acquireTime": now}}
            return Lease(self._api.json("POST", self._path, body=body, timeout=self._timeout))
        if lease.holder != holder:
            spec |= {"acquireTime": now, "leaseTransitions": lease.transitions + 1}
        return self._put(lease, spec)

    def release(self, lease: Lease) -> None:
        self._put(lease, {"holderIdentity": ""})

    def _put(self, lease: Lease, changes: dict[str, Any]) -> Lease:
        body = lease.body | {"spec": lease.spec | changes}
        return Lease(self._api.json("PUT", f"{self._path}/{self._name}", body=body, timeout=self._timeout))
