"""What the requests for the operator's own objects have in common."""

from typing import Any

from resettle.cluster.client.api import Api, ApiError

# Short, because some of these requests stand between the last check of a move and its eviction.
TIMEOUT = 5.0
LABELS = {"app.kubernetes.io/name": "resettle"}


def get_or_none(api: Api, path: str, timeout: float = TIMEOUT) -> Any:
    try:
        return api.json("GET", path, timeout=timeout)
    except ApiError as error:
        if error.status == 404:
            return None
        raise
