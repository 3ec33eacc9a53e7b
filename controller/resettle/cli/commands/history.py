"""`history`: what was moved in a namespace, and why the rest stays. With the CRD, it reads nothing outside it."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

from msgspec.structs import replace

from resettle.cli import results
from resettle.cli.options import DetailsFormat
from resettle.cli.sources import Source
from resettle.cluster.cache.reading import add_object
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.events import list_stays
from resettle.errors import ClusterError, InputError
from resettle.model.kinds import KINDS
from resettle.model.pod_moves import PodMove
from resettle.model.snapshot import Snapshot
from resettle.model.targets import Target
from resettle.model.workloads import Workload, workload_of
from resettle.moves.home import find_home, namespace_exists
from resettle.moves.stores import ObjectStore, is_crd_served
from resettle.policy.fields import OBJECT_NAME, PATTERN_MEANINGS
from resettle.report import history_text
from resettle.report.history import Stay, history_of
from resettle.wording import printable


def history(source: Source, text: str | None, namespace: str | None, output: DetailsFormat) -> None:
    if text is None and namespace is None:
        namespace = source.api.namespace or "default"
    target = Target.parse(text or "", namespace)
    if target.name and not re.fullmatch(OBJECT_NAME, target.name):
        raise InputError(f"{printable(target.name)!r} is not {PATTERN_MEANINGS[OBJECT_NAME]}.")
    api = source.api
    moves = _moves(source, target.namespace)
    if not moves and namespace_exists(api, target.namespace) is False:
        raise InputError(f"There is no namespace {target.namespace}.")
    stays = []
    owner = None
    notes = []
    try:
        stays = _stays(api, target.namespace)
        owner = _owner_of_pod(api, target)
    except ApiError as error:
        if error.status != 403:
            raise
        notes.append(f"Why pods stay is not fully known. {error}")
    found = history_of(target, moves, stays, owner)
    results.show_details(replace(found, notes=[*found.notes, *notes]), output, history_text.write)


def _moves(source: Source, namespace: str) -> list[PodMove]:
    api = source.api
    has_crd = is_crd_served(api)
    store = ObjectStore(api) if has_crd else find_home(api, source.operator_namespace).store()
    try:
        return store.load(namespace)
    except ApiError as error:
        if error.status != 403:
            raise
        needed = f"the role view in the namespace {namespace}" if has_crd else f"the right to get {store.description}"
        raise ClusterError(f"This needs {needed}. {error}") from None


def _stays(api: Api, namespace: str) -> list[Stay]:
    return [
        Stay(
            workload=f"{event.about.get('kind', '')}/{event.about.get('name', '')}",
            reason=event.reason,
            message=event.message,
            policy=event.stay.policy,
            run=event.stay.run,
            seen_at=event.at,
        )
        for _, _, event in list_stays(api, namespace)
        if event.stay
    ]


def _owner_of_pod(api: Api, target: Target) -> Workload | None:
    """None unless the target is a pod that exists."""
    if not target.name or not target.may_be("Pod"):
        return None
    snapshot = Snapshot(datetime.now(UTC))
    add_object(api, snapshot, KINDS["Pod"], f"{target.namespace}/{target.name}")
    pod = snapshot.pods.get(f"{target.namespace}/{target.name}")
    if pod is None:
        return None
    if pod.owner and pod.owner_kind == "ReplicaSet":
        add_object(api, snapshot, KINDS["ReplicaSet"], f"{target.namespace}/{quote(pod.owner.name)}")
    return workload_of(snapshot, pod)
