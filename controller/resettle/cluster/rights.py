"""The permissions that surge and steer need, whether we have them, and whether they are confined."""

import re
import secrets
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE
from resettle.cluster.client.api import Api, ApiError, Unreachable
from resettle.cluster.client.retries import is_transient, retry_read
from resettle.cluster.resources.common import MERGE_PATCH, STRATEGIC_PATCH, TIMEOUT
from resettle.errors import ClusterError
from resettle.model.detached import HASH_LABEL, Detachment
from resettle.model.kinds import KINDS, POD_AUTOSCALER
from resettle.model.meta import OwnerReference
from resettle.policy.schema import PolicySpec

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# A dry run on one object can fail for reasons of its own, such as a pod that has just been deleted.
_MOST_DRY_RUNS = 5
_DRY_RUN = {"dryRun": "All"}


class Right(NamedTuple):
    verb: str
    resource: str
    group: str = ""
    subresource: str = ""
    namespace: str = ""  # All, if empty.
    name: str = ""

    def __str__(self) -> str:
        resource = ".".join(filter(None, (self.resource, self.group)))
        path = "/".join(filter(None, (resource, self.subresource, self.name)))
        return f"{self.verb} {path}" + (f" in {self.namespace}" if self.namespace else "")


PATCH_PODS = Right("patch", "pods")
PATCH_NODES = Right("patch", "nodes")
_EVICT = Right("create", "pods", subresource="eviction")
_WATCH_AUTOSCALERS = [
    Right(verb, KINDS[POD_AUTOSCALER].plural, KINDS[POD_AUTOSCALER].group) for verb in ("list", "watch")
]
# The ValidatingAdmissionPolicy resettle-<feature> must confine the operator's right for each of these features.
PATCH_RIGHTS = {"surge": PATCH_PODS, "steer": PATCH_NODES}


def may(api: Api, right: Right) -> bool:
    body = {"spec": {"resourceAttributes": right._asdict()}}
    answer = retry_read(partial(api.json, "POST", _REVIEWS, body=body), threading.Event(), FIRST_CONTACT_PATIENCE)
    return bool(answer["status"]["allowed"])


def may_watch_autoscalers(api: Api) -> bool:
    return all(may(api, right) for right in _WATCH_AUTOSCALERS)


def require_rights(api: Api, spec: PolicySpec, must_be_confined: bool) -> None:
    """Raise ClusterError if the policy asks for a feature that this account may not use."""
    asked = {"surge": spec.surge.enabled, "steer": spec.steer.enabled}
    problems = (_problem(api, spec, feature, must_be_confined) for feature, is_on in asked.items() if is_on)
    if found := [problem for problem in problems if problem]:
        raise ClusterError(" ".join([*found, "Nothing was changed."]))


def missing_rights(spec: PolicySpec, is_granted: Callable[[Right], bool]) -> str:
    """Name each right that the policy's runs need and the operator lacks, with the way to grant it."""
    namespaces = spec.scope.namespaces.include or [""]
    needed: dict[str, list[Right]] = {}
    if not spec.dry_run:
        evictions = [_EVICT._replace(namespace=namespace) for namespace in namespaces]
        needed["Turn the chart's reportOnly off, or set dryRun: true."] = evictions
        for feature in filter(lambda name: getattr(spec, name).enabled, PATCH_RIGHTS):
            how = f"Set the chart's {feature}.enabled, or turn {feature} off in the policy."
            needed[how] = [right for right in _needed(spec, feature, namespaces) if right not in evictions]
    if spec.queries and spec.prometheus and (secret := spec.prometheus.token_secret):
        needed["Grant that with a Role."] = [Right("get", "secrets", namespace=secret.namespace, name=secret.name)]
    sentences = []
    for how, rights in needed.items():
        if lacking := [str(right) for right in rights if not is_granted(right)]:
            sentences.append(f"The operator may not {', '.join(lacking)}. {how}")
    return " ".join(sentences)


def require_rights_to_drain(api: Api) -> None:
    """A node must not be cordoned for evictions that are sure to be refused."""
    if lacking := [str(right) for right in (PATCH_NODES, _EVICT) if not may(api, right)]:
        raise ClusterError(f"A drain needs the permission to {' and to '.join(lacking)}. Nothing was changed.")


def with_default_surge(api: Api, spec: PolicySpec, must_be_confined: bool = False) -> tuple[PolicySpec, list[str]]:
    """Turn surge on if the policy leaves that open and this account has the rights. Return a note if it has not."""
    if spec.surge.enabled is not None:
        return spec, []
    try:
        problem = _problem(api, spec, "surge", must_be_confined)
    except ApiError as error:
        if is_transient(error):
            raise
        problem = f"This account's rights are not known. {error}"
    return spec.switching(surge=not problem), [f"No pod surges. {problem}"] if problem else []


def _problem(api: Api, spec: PolicySpec, feature: str, must_be_confined: bool) -> str:
    """Return why the feature cannot be used, with every permission that is missing."""
    namespaces = spec.scope.namespaces.include or [""]
    if lacking := [str(right) for right in _needed(spec, feature, namespaces) if not may(api, right)]:
        advice = f"For the operator, set the chart's {feature}.enabled."
        return f"{feature}.enabled needs the permission to {', '.join(lacking)}. {advice}"
    for namespace in namespaces if feature == "surge" else [""]:
        if feature == "surge" and _is_change_of_owner_refused(api, namespace):
            return (
                "This cluster lets only those who may delete a pod change its owner "
                "(OwnerReferencesPermissionEnforcement), so surge needs the permission to delete pods."
            )
        try:
            if must_be_confined:
                prove_confined(api, feature, namespace)
        except ClusterError as error:
            if is_transient(error):
                raise
            return str(error)
    return ""


def _needed(spec: PolicySpec, feature: str, namespaces: list[str]) -> Iterator[Right]:
    if feature == "steer":
        yield PATCH_NODES
    else:
        yield from (PATCH_PODS._replace(namespace=namespace) for namespace in namespaces)
        yield from _WATCH_AUTOSCALERS
    # A pod or a node must not be changed for an eviction that is sure to be refused.
    if not spec.dry_run and getattr(spec, feature).enabled:
        yield from (_EVICT._replace(namespace=namespace) for namespace in namespaces)


def _is_change_of_owner_refused(api: Api, namespace: str) -> bool:
    """Only a server-side dry run tells whether that admission plugin is on, as it is on OpenShift."""
    if may(api, Right("delete", "pods", namespace=namespace)):
        return False
    query = {"limit": str(_MOST_DRY_RUNS), "labelSelector": HASH_LABEL}
    for pod in api.json("GET", KINDS["Pod"].path(f"{namespace}/"), query=query, timeout=TIMEOUT).get("items") or []:
        metadata = pod["metadata"]
        template_hash = metadata["labels"][HASH_LABEL]
        for owner in filter(lambda each: each.get("controller"), metadata.get("ownerReferences", [])):
            marks = Detachment(template_hash, owner["name"], owner["uid"], datetime.now(UTC))
            deployment = OwnerReference("Deployment", owner["name"].removesuffix(f"-{template_hash}"), "apps/v1", "any")
            path = KINDS["Pod"].path(f"{metadata['namespace']}/{metadata['name']}")
            patch = {"metadata": marks.to_detach(deployment)}
            try:
                api.request("PATCH", path, query=_DRY_RUN, body=patch, content_type=STRATEGIC_PATCH, timeout=TIMEOUT)
            except ApiError as error:
                # Another refusal may concern only this pod.
                if error.status == 403 and re.match(
                    r'pods "[^"]+" is forbidden: cannot set an ownerRef', error.message
                ):
                    return True
            else:
                return False
    return False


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
            f"The operator does not use {feature}, because its right to {right} is not proven to be confined. "
            f"{str(error).rstrip('.')}. "
            f"Check that the ValidatingAdmissionPolicy {policy} and its binding exist and deny the operator's account. "
            f"To restore them, apply the chart or the kustomize component {feature} again."
        )
        # A run that fails with Unreachable is resumed.
        raise (Unreachable if is_transient(error) else ClusterError)(message) from error


def prove_webhook_confined(api: Api, path: str) -> None:
    """Whoever could change the drain guard's rules and address could have every Secret sent to them."""
    try:
        _require_refusal(api, "resettle-drain-guard", [path])
    except ClusterError as error:
        if is_transient(error):
            raise
        raise ClusterError(
            f"The operator's right to patch its webhook is not proven to be confined. {str(error).rstrip('.')}. "
            "Check that the ValidatingAdmissionPolicy resettle-drain-guard and its binding deny the operator's account."
        ) from error


def _first_objects(api: Api, right: Right, namespace: str) -> list[str]:
    """Return the paths of a few pods or nodes. The API server runs admission only on an object that exists."""
    kind = KINDS["Pod" if right == PATCH_PODS else "Node"]
    page = api.json("GET", kind.path(f"{namespace}/"), query={"limit": str(_MOST_DRY_RUNS)}, timeout=TIMEOUT)
    found = (item["metadata"] for item in page.get("items") or [])
    return [kind.path(f"{metadata.get('namespace', '')}/{metadata['name']}") for metadata in found]


def _require_refusal(api: Api, policy: str, paths: list[str]) -> None:
    # Each policy refuses a new label. Its value is random, so that no object can have it already.
    patch = {"metadata": {"labels": {"resettle.dev/must-be-refused": secrets.token_hex(8)}}}
    failure = ClusterError("The cluster has no such object to try a patch on.")
    for path in paths:
        try:
            api.request("PATCH", path, query=_DRY_RUN, body=patch, content_type=MERGE_PATCH, timeout=TIMEOUT)
        except ApiError as error:
            if _is_refusal_by(policy, error):
                return
            failure = error
        else:
            raise ClusterError(f"In a dry run, the API server accepted a label that {policy} must refuse.")
    raise failure


def _is_refusal_by(policy: str, error: ApiError) -> bool:
    """Only the message names the policy. A kustomize overlay may have given that name a prefix or a suffix."""
    opening = rf"""[\w.]+ "[^"]+" is forbidden: ValidatingAdmissionPolicy '[^']*{policy}[^']*' with binding """
    return error.status == 403 and re.match(opening, error.message) is not None
