"""Posts Kubernetes events. One that repeats raises the count of the first."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import TIMEOUT

_LONGEST_MESSAGE = 1024
_REMEMBERED = 512


class Events:
    """For one thread."""

    def __init__(self, api: Api, instance: str) -> None:
        self._api = api
        self._instance = instance
        self._posted: dict[tuple[str, str, str], tuple[str, int]] = {}  # Name and count, least recent first.

    def post(self, about: Mapping[str, str], reason: str, message: str, *, warning: bool = False) -> None:
        # The API server keeps the events of cluster-scoped objects in the namespace default.
        path = f"/api/v1/namespaces/{about.get('namespace', 'default')}/events"
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        message = message[:_LONGEST_MESSAGE]
        key = (about["uid"], reason, message)
        name, count = self._posted.get(key, ("", 0))
        if not (name and self._repeat(f"{path}/{name}", count + 1, now)):
            # With its suffix, it must still be a valid name of at most 253 characters.
            prefix = about["name"][:200].rstrip(".-")
            name = f"{prefix}.{secrets.token_hex(8)}"
            count = 0
            event = {
                "metadata": {"name": name},
                "involvedObject": dict(about),
                "type": "Warning" if warning else "Normal",
                "reason": reason,
                "message": message,
                "source": {"component": "resettle"},
                "reportingComponent": "resettle",
                "reportingInstance": self._instance,
                "firstTimestamp": now,
                "lastTimestamp": now,
                "count": 1,
            }
            self._api.request("POST", path, body=event, timeout=TIMEOUT)
        self._posted.pop(key, None)
        self._posted[key] = (name, count + 1)
        if len(self._posted) > _REMEMBERED:
            del self._posted[next(iter(self._posted))]

    def _repeat(self, path: str, count: int, now: str) -> bool:
        """False if the first event has expired."""
        patch = {"count": count, "lastTimestamp": now}
        try:
            self._api.request("PATCH", path, body=patch, content_type="application/merge-patch+json", timeout=TIMEOUT)
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return True
