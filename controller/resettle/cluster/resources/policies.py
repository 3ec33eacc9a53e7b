"""Reads DeschedulerPolicy objects, and writes their status."""

import logging
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import TIMEOUT, get_or_none, served_resources
from resettle.cluster.resources.records import PolicyStatus
from resettle.errors import ClusterError
from resettle.policy.schema import API_VERSION

KIND = "DeschedulerPolicy"
PLURAL = "deschedulerpolicies"
RUN_NOW = "resettle.dev/run-now"
_PATH = f"/apis/{API_VERSION}/{PLURAL}"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PolicyObject:
    name: str
    uid: str
    generation: int
    created: datetime
    run_now: str
    # Someone else's finalizer, or a foreground deletion, can keep a deleted policy around.
    deleting: bool
    status: PolicyStatus
    body: dict[str, Any]

    @property
    def reference(self) -> dict[str, str]:
        return {"apiVersion": API_VERSION, "kind": KIND, "name": self.name, "uid": self.uid}


def decode_policy(body: dict[str, Any]) -> PolicyObject:
    metadata = body["metadata"]
    try:
        status = msgspec.convert(body.get("status", {}), PolicyStatus)
    except msgspec.ValidationError as error:
        raise ClusterError(f"The status of the policy {metadata['name']} cannot be read: {error}") from None
    return PolicyObject(
        name=metadata["name"],
        uid=metadata["uid"],
        generation=metadata["generation"],
        created=datetime.fromisoformat(metadata["creationTimestamp"]),
        run_now=metadata.get("annotations", {}).get(RUN_NOW, ""),
        deleting="deletionTimestamp" in metadata,
        status=status,
        body=body,
    )


def list_policies(api: Api) -> list[PolicyObject]:
    try:
        bodies = api.json("GET", _PATH, timeout=TIMEOUT)["items"]
    except ApiError as error:
        if error.status == 404:
            raise ClusterError(f"The CRD {PLURAL}.resettle.dev is not installed.") from None
        raise
    policies = []
    for body in bodies:
        try:
            policies.append(decode_policy(body))
        except ClusterError as error:
            log.warning("%s It is not run.", error)
    return policies


def is_in_discovery(api: Api) -> bool:
    """Whether a client that looks the CRD up would find it. That can lag behind its being served."""
    groups = api.json("GET", "/apis", timeout=TIMEOUT)["groups"]
    if not any(version["groupVersion"] == API_VERSION for group in groups for version in group["versions"]):
        return False
    return PLURAL in served_resources(api, API_VERSION)


def get_policy(api: Api, name: str) -> PolicyObject | None:
    body = get_or_none(api, f"{_PATH}/{quote(name, safe='')}")
    return decode_policy(body) if body else None


def put_status(api: Api, policy: PolicyObject, status: PolicyStatus) -> PolicyObject:
    """Fails with 409 if anything about the policy has changed since it was read."""
    body = policy.body | {"status": msgspec.json.decode(msgspec.json.encode(status))}
    return decode_policy(api.json("PUT", f"{_PATH}/{policy.name}/status", body=body, timeout=TIMEOUT))
