"""The Lease that the operator's replicas compete for."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from resettle.cluster.client.api import Api
from resettle.cluster.resources.common import LABELS, get_or_none

NAME = "resettle"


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


class Leases:
    """Each write fails with 409 unless the Lease is still as it was read."""

    def __init__(self, api: Api, namespace: str, timeout: float) -> None:
        self._api = api
        self._path = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self._timeout = timeout

    def read(self) -> Lease | None:
        body = get_or_none(self._api, f"{self._path}/{NAME}", self._timeout)
        return Lease(body) if body else None

    def hold(self, lease: Lease | None, holder: str, seconds: int) -> Lease:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec: dict[str, Any] = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now}
        if lease is None:
            body = {"metadata": {"name": NAME, "labels": LABELS}, "spec": spec | {"acquireTime": now}}
            return Lease(self._api.json("POST", self._path, body=body, timeout=self._timeout))
        if lease.holder != holder:
            spec |= {"acquireTime": now, "leaseTransitions": lease.spec.get("leaseTransitions", 0) + 1}
        return self._put(lease, spec)

    def release(self, lease: Lease) -> None:
        self._put(lease, {"holderIdentity": ""})

    def _put(self, lease: Lease, changes: dict[str, Any]) -> Lease:
        body = lease.body | {"spec": lease.spec | changes}
        return Lease(self._api.json("PUT", f"{self._path}/{NAME}", body=body, timeout=self._timeout))
