"""Reads, begins and ends the pause of the whole cluster."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import ApiError
from resettle.cluster.client.retries import is_transient, retry_on_conflict
from resettle.cluster.resources.common import MERGE_PATCH, TIMEOUT, get_or_none
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS
from resettle.model.meta import PAUSE
from resettle.model.pause import WITH_NO_OPERATOR, Pause, pause_namespaces
from resettle.moves.home import Home
from resettle.planning.freezes import pause_of
from resettle.planning.refusal import Refusal

_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def read_pause(home: Home) -> Refusal | None:
    cluster = ClusterChanges(home.api)
    return pause_of(lambda name: cluster.confirm("Namespace", name), home.namespace, datetime.now(UTC))


def begin_pause(home: Home, until: datetime, reason: str) -> str | None:
    """Return the namespace that has the new pause. One that lasts longer stays instead, since someone counts on it."""
    text = msgspec.json.encode(Pause(until=until, by=_user_name(home), reason=reason)).decode()

    def write_to(namespace: str) -> str | None:
        version, _ = _read(home, namespace)
        present = read_pause(home)
        if present and (present.until is None or present.until > until):
            return None
        _write(home, namespace, version, text)
        return namespace

    # This one holds even for a run that takes another namespace for its home. Some clouds let nobody change it.
    try:
        return retry_on_conflict(partial(write_to, WITH_NO_OPERATOR))
    except ClusterError as error:
        if is_transient(error) or home.namespace == WITH_NO_OPERATOR:
            raise
    return retry_on_conflict(partial(write_to, home.namespace))


def end_pause(home: Home) -> None:
    for namespace in pause_namespaces(home.namespace):
        if _read(home, namespace)[1] is not None:
            _write(home, namespace, None, None)


def _user_name(home: Home) -> str:
    """A pause is urgent, so it goes ahead with no name where the API server gives none."""
    with suppress(ApiError):
        review = home.api.json("POST", _WHO_AM_I, body={}, timeout=TIMEOUT)
        return str(review["status"]["userInfo"].get("username", ""))
    return ""


def _read(home: Home, namespace: str) -> tuple[str | None, str | None]:
    """Return the namespace's resourceVersion, and the annotation."""
    metadata = (get_or_none(home.api, KINDS["Namespace"].path(namespace)) or {}).get("metadata", {})
    return metadata.get("resourceVersion"), metadata.get("annotations", {}).get(PAUSE)


def _write(home: Home, namespace: str, version: str | None, text: str | None) -> None:
    metadata = {"annotations": {PAUSE: text}} | ({"resourceVersion": version} if version else {})
    path = KINDS["Namespace"].path(namespace)
    try:
        home.api.request("PATCH", path, body={"metadata": metadata}, content_type=MERGE_PATCH, timeout=TIMEOUT)
    except ApiError as error:
        if error.status != 403:
            raise
        needed = f"A pause is an annotation on the namespace {namespace}, so this needs the permission to patch that."
        raise ClusterError(f"{needed} {error}") from None
