"""The object in which runs remember their moves."""

from typing import Any

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import LABELS, TIMEOUT, get_or_none
from resettle.cluster.resources.lease import RUN_LEASE, leases_path

NAME = "resettle-memory"
_PREFIX = "memory.resettle.dev/"


class MemoryMap:
    """A ConfigMap. A write fails with 409 if someone else has written since this object last read or wrote."""

    # For the workloads' records. All is written before each eviction, so it stays well under the limit of 1 MiB.
    most_bytes = 400_000
    # None is ever left out, so a run that has this much starts no move until one is over.
    most_bytes_of_intents = 300_000

    def __init__(self, api: Api, namespace: str) -> None:
        self.description = f"ConfigMap {namespace}/{NAME}"
        self._api = api
        self._name = NAME
        self._path = f"/api/v1/namespaces/{namespace}/configmaps"
        self._body: dict[str, Any] | None = None

    def read(self) -> dict[str, str]:
        self._body = get_or_none(self._api, f"{self._path}/{self._name}")
        return self._data_of(self._body) if self._body else {}

    def write(self, data: dict[str, str]) -> None:
        if self._body:
            try:
                body = self._with_data(self._body, data)
                self._body = self._api.json("PUT", f"{self._path}/{self._name}", body=body, timeout=TIMEOUT)
                return
            except ApiError as error:
                if error.status != 404:
                    raise
        body = self._with_data({"metadata": {"name": self._name, "labels": LABELS}}, data)
        self._body = self._api.json("POST", self._path, body=body, timeout=TIMEOUT)

    def _data_of(self, body: dict[str, Any]) -> dict[str, str]:
        return dict(body.get("data", {}))

    def _with_data(self, body: dict[str, Any], data: dict[str, str]) -> dict[str, Any]:
        return body | {"data": data}


class MemoryOnLease(MemoryMap):
    """The same, in annotations of the Lease that live runs hold."""

    # Annotations may have 256 KiB in all, and each renewal writes them.
    most_bytes = 40_000
    most_bytes_of_intents = 150_000

    def __init__(self, api: Api, namespace: str) -> None:
        super().__init__(api, namespace)
        self.description = f"Lease {namespace}/{RUN_LEASE}"
        self._name = RUN_LEASE
        self._path = leases_path(namespace)

    def _data_of(self, body: dict[str, Any]) -> dict[str, str]:
        annotations = body["metadata"].get("annotations", {})
        return {key.removeprefix(_PREFIX): value for key, value in annotations.items() if key.startswith(_PREFIX)}

    def _with_data(self, body: dict[str, Any], data: dict[str, str]) -> dict[str, Any]:
        annotations = body["metadata"].get("annotations", {})
        others = {key: value for key, value in annotations.items() if not key.startswith(_PREFIX)}
        ours = {_PREFIX + key: value for key, value in data.items()}
        return body | {"metadata": body["metadata"] | {"annotations": others | ours}}
