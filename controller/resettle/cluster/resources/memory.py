"""The ConfigMap in which the operator remembers moves across restarts."""

from typing import Any

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import LABELS, TIMEOUT, get_or_none

NAME = "resettle-memory"


class MemoryMap:
    """A write fails with 409 if someone else has written since this object last read or wrote."""

    def __init__(self, api: Api, namespace: str) -> None:
        self.name = f"{namespace}/{NAME}"
        self._api = api
        self._path = f"/api/v1/namespaces/{namespace}/configmaps"
        self._body: dict[str, Any] | None = None

    def read(self) -> dict[str, str]:
        self._body = get_or_none(self._api, f"{self._path}/{NAME}")
        return dict(self._body.get("data", {})) if self._body else {}

    def write(self, data: dict[str, str]) -> None:
        if self._body:
            try:
                body = self._body | {"data": data}
                self._body = self._api.json("PUT", f"{self._path}/{NAME}", body=body, timeout=TIMEOUT)
                return
            except ApiError as error:
                if error.status != 404:
                    raise
        body = {"metadata": {"name": NAME, "labels": LABELS}, "data": data}
        self._body = self._api.json("POST", self._path, body=body, timeout=TIMEOUT)
