"""The permissions that surge and steer need, whether we have them, and whether they are confined."""

import re
import secrets
import threading
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE
from resettle.cluster.client.api import Api, ApiError, Unreachable
from resettle.cluster.client.retries import is_transient, retry_read
from resettle.cluster.resources.common import MERGE_PATCH, TIMEOUT
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS, KINDS_FOR_SURGE
from resettle.policy.schema import PolicySpec

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# A dry run on one object can fail for reasons of its own, such as a pod that has just been deleted.
_MOST_DRY_RUNS = 5


class Right(NamedTuple):
    verb: str
    resource: str
    group: str = ""
    subresource: str = ""
    namespace: str = ""  # All, if empty.

    def __str__(self) -> str:
        resource = ".".join(filter(None, (self.resource, self.group)))
        path = "/".join(filter(None, (resource, self.subresource)))
        return f"{self.verb} {path}" + (f" in {self.namespace}" if self.namespace else "")


PATCH_PODS = Right("patch", "pods")
PATCH_NODES = Right("patch", "nodes")
# The ValidatingAdmissionPolicy resettle-<feature> must confine the operator's right for each of these features.
PATCH_RIGHTS = {"surge": PATCH_PODS, "steer": PATCH_NODES}


def may(api: Api, right: Right) -> bool:
    body = {"spec": {"resourceAttributes": right._asdict()}}
    answer = retry_read(partial(api.json, "POST", _REVIEWS, body=body), threading.Event(), FIRST_CONTACT_PATIENCE)
    return bool(answer["status"]["allowed"])


def require_rights(api: Api, spec: PolicySpec) -> None:
    """Raises ClusterError, naming every permission that is missing."""
    lacking: dict[str, list[Right]] = {}
    for setting, right in _needed(spec):
        if not may(api, right):
            lacking.setdefault(setting, []).append(right)
    if not lacking:
        return
    needs = [f"{setting} needs the permission to {', '.join(map(str, rights))}." for setting, rights in lacking.items()]
    advice = f"Nothing was changed. For the operator, set the chart's {' and '.join(lacking)}."
    raise ClusterError(" ".join([*needs, advice]))


def _needed(spec: PolicySpec) -> Iterator[tuple[str, Right]]:
    if spec.surge.enabled:
        for namespace in spec.scope.namespaces.include or [""]:
            yield "surge.enabled", PATCH_PODS._replace(namespace=namespace)
            yield "surge.enabled", Right("create", "pods", subresource="eviction", namespace=namespace)
        for kind in (KINDS[name] for name in KINDS_FOR_SURGE):
            for verb in ("list", "watch"):
                yield "surge.enabled", Right(verb, kind.plural, kind.group)
    if spec.steer.enabled:
        yield "steer.enabled", PATCH_NODES
        for namespace in [] if spec.surge.enabled else spec.scope.namespaces.include or [""]:
            yield "steer.enabled", Right("create", "pods", subresource="eviction", namespace=namespace)


def require_confined_rights(api: Api, spec: PolicySpec) -> None:
    """Raise ClusterError unless each right to patch that this policy would use is proven to be confined."""
    if spec.surge.enabled:
        for namespace in spec.scope.namespaces.include or [""]:
            prove_confined(api, "surge", namespace)
    if spec.steer.enabled:
        prove_confined(api, "steer")


def prove_confined(api: Api, feature: str, namespace: str = "") -> None:
    """Raise ClusterError, with the cause and the remedy, unless the feature's admission policy refuses a dry run."""
    right = PATCH_RIGHTS[feature]
    policy = f"resettle-{feature}"
    try:
        # An empty namespace has no pod to try, but it may get one during the run.
        paths = _first_objects(api, right, namespace) or _first_objects(api, right, "")
        _require_refusal(api, policy, paths)
    except ClusterError as error:
        message = (
            f"The operator starts no run with {feature}, because its right to {right} is not proven to be confined. "
            f"{str(error).rstrip('.')}. "
            f"Check that the ValidatingAdmissionPolicy {policy} and its binding exist and deny the operator's account. "
            f"To restore them, apply the chart or the kustomize component {feature} again."
        )
        # A run that fails with Unreachable is resumed.
        raise (Unreachable if is_transient(error) else ClusterError)(message) from error


def _first_objects(api: Api, right: Right, namespace: str) -> list[str]:
    """Return the paths of a few pods or nodes. The API server runs admission only on an object that exists."""
    kind = KINDS["Pod" if right == PATCH_PODS else "Node"]
    page = api.json("GET", kind.path(f"{namespace}/"), query={"limit": str(_MOST_DRY_RUNS)}, timeout=TIMEOUT)
    found = (item["metadata"] for item in page.get("items") or [])
    return [kind.path(f"{metadata.get('namespace', '')}/{metadata['name']}") for metadata in found]


def _require_refusal(api: Api, policy: str, paths: list[str]) -> None:
    # Both policies refuse a new label. Its value is random, so that no object can have it already.
    patch = {"metadata": {"labels": {"resettle.dev/must-be-refused": secrets.token_hex(8)}}}
    failure = ClusterError("The cluster has no such object to try a patch on.")
    for path in paths:
        try:
            api.request("PATCH", path, query={"dryRun": "All"}, body=patch, content_type=MERGE_PATCH, timeout=TIMEOUT)
        except ApiError as error:
            if _is_refusal_by(policy, error):
                return
            failure = error
        else:
            raise ClusterError(f"In a dry run, the API server accepted a label that {policy} must refuse.")
    raise failure


def _is_refusal_by(policy: str, error: ApiError) -> bool:
    """Only the message names the policy. A kustomize overlay may have given that name a prefix or a suffix."""
    opening = rf"""\w+ "[^"]+" is forbidden: ValidatingAdmissionPolicy '[^']*{policy}[^']*' with binding """
    return error.status == 403 and re.match(opening, error.message) is not None
