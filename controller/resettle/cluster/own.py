"""What the requests for the operator's own objects have in common."""

from typing import Any

from resettle.cluster.api import Api, ApiError, Unreachable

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


def has_status(error: Exception, *statuses: int) -> bool:
    return isinstance(error, ApiError) and error.status in statuses


def is_transient(error: BaseException | None) -> bool:
    """Whether the same request may succeed later with nobody's help. A 401 passes when the token has rotated."""
    if isinstance(error, ApiError):
        return error.status in (401, 408, 409, 410, 429) or error.status >= 500
    return isinstance(error, Unreachable) or (error is not None and is_transient(error.__cause__))
