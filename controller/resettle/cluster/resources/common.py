"""What the requests for the operator's own objects have in common."""

from collections.abc import Iterator, Mapping
from typing import Any

from resettle.cluster.client.api import Api, ApiError

# Short, because some of these requests stand between the last check of a move and its eviction.
TIMEOUT = 5.0
LABELS = {"app.kubernetes.io/name": "resettle"}
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"


def get_or_none(api: Api, path: str, timeout: float = TIMEOUT) -> Any:
    try:
        return api.json("GET", path, timeout=timeout)
    except ApiError as error:
        if error.status == 404:
            return None
        raise


def setting(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the JSON patch that gives each of these paths its value, whether or not it has one."""
    return [{"op": "add", "path": path, "value": value} for path, value in values.items()]


def list_items(api: Api, path: str, query: Mapping[str, str], page_size: int = 500) -> Iterator[dict[str, Any]]:
    query = {**query, "limit": str(page_size)}
    while True:
        page = api.json("GET", path, query=query)
        yield from page.get("items") or []
        if not page["metadata"].get("continue"):
            return
        query = {**query, "continue": page["metadata"]["continue"]}


def served_resources(api: Api, api_version: str) -> set[str]:
    served = get_or_none(api, f"/apis/{api_version}")
    return {resource["name"] for resource in served["resources"]} if served else set()


def name_with(name: str, suffix: str) -> str:
    """An object's name, cut so that it stays valid with the suffix."""
    return name[:200].rstrip(".-") + suffix
