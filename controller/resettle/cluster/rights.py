"""The permissions that surge and steer need, and whether we have them."""

import threading
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE
from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import retry_read
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS, KINDS_FOR_SURGE
from resettle.policy.schema import PolicySpec

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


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
