"""Finds what the runs of a cluster share: the namespace of the run Lease, the store of PodMoves, and their history."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from resettle.cluster.cache.reading import FIRST_CONTACT_PATIENCE, add_object, read_workloads
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import has_status, retry_on_conflict, retry_read
from resettle.cluster.resources.common import LABELS, TIMEOUT, list_items
from resettle.cluster.resources.lease import RUN_LEASE, Leases
from resettle.errors import ClusterError, InputError
from resettle.model.kinds import KINDS
from resettle.model.pause import USUAL_NAMESPACE, WITH_NO_OPERATOR
from resettle.model.pod_moves import PodMove
from resettle.model.snapshot import Snapshot
from resettle.moves.migration import IGNORED_ANNOTATION, Earlier, ignored_on
from resettle.moves.reconciler import as_of
from resettle.moves.stores import LeaseStore, MoveStore, ObjectStore, is_crd_served
from resettle.planning.damage import reviewed
from resettle.planning.history import History

_BINDINGS = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"


@dataclass(frozen=True)
class Home:
    api: Api
    namespace: str
    has_crd: bool = True
    is_certain: bool = True  # Otherwise an operator may be in a namespace that could not be looked up.

    def require_certain(self, why: str) -> None:
        if not self.is_certain:
            raise ClusterError(
                "resettle is installed, and this account may not list ClusterRoleBindings to find out where. "
                f"{why}, so name its namespace with --operator-namespace."
            )

    def store(self, holder: str = "") -> MoveStore:
        return ObjectStore(self.api, holder) if self.has_crd else LeaseStore(self.api, self.namespace, holder)

    def migrate(self, store: MoveStore) -> None:
        """Move what earlier releases have stored, and what runs have stored before the installation, into the store."""
        earlier = Earlier(self.api, self.namespace, self.has_crd)
        earlier.copy_to(store)
        if earlier.ignored_owners:
            self.change_ignored_owners(add=earlier.ignored_owners)
        earlier.clear()

    def history(self, snapshot: Snapshot) -> History:
        """Return what a live run would know once it had taken the open moves over. This writes nothing."""
        earlier = Earlier(self.api, self.namespace, self.has_crd)
        moves = {move.key: move for move in self.store().load()}
        moves |= {move.key: move for move in earlier.moves(list(moves.values()))}
        if under_way := sum(move.is_open and not move.is_held for move in moves.values()):
            snapshot.notes.append(f"Moves under way: {under_way:,}. A live run plans only once they are over.")
        ignored = self.ignored_owners() | earlier.ignored_owners
        return History(as_of(list(moves.values()), snapshot), ignored, self.namespace)

    def review(self, store: MoveStore, namespace: str, stop: threading.Event) -> tuple[list[PodMove], Snapshot]:
        """Store which of a namespace's moves have failed or recovered since. Return its moves, pods and owners."""
        moves = store.load(namespace)
        snapshot = read_workloads(self.api, namespace, stop)
        replacements = (snapshot.pods.get(move.replacement_key) for move in moves)
        for node in {pod.node for pod in replacements if pod and pod.node and not pod.ready}:
            add_object(self.api, snapshot, KINDS["Node"], node)
        current = reviewed(moves, snapshot)
        store.save([move for move, before in zip(current, moves, strict=True) if move is not before])
        return current, snapshot

    def ignored_owners(self) -> set[str]:
        """Return the UIDs of owners that cannot create pods, and that `resettle resume` has had ignored."""
        try:
            return ignored_on(self._leases.read())
        except ApiError as error:
            if error.status != 403:
                raise
            return set()  # Their namespaces are then held, which is the safe side.

    def change_ignored_owners(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        """These owners have no move, so they are kept on the run Lease."""

        def update() -> None:
            lease = self._leases.read()
            ignored = ignored_on(lease).union(add).difference(remove)
            self._leases.annotate(lease, {IGNORED_ANNOTATION: ",".join(sorted(ignored)) or None})

        retry_on_conflict(update)

    @property
    def _leases(self) -> Leases:
        return Leases(self.api, self.namespace, TIMEOUT, RUN_LEASE)


def find_home(api: Api, given: str | None) -> Home:
    """`given` is the value of --operator-namespace."""
    return retry_read(partial(_find_home, api, given), threading.Event(), FIRST_CONTACT_PATIENCE)


def read_history(api: Api, given: str | None, snapshot: Snapshot) -> History:
    """A dry run can do without the history. If that cannot be read, the snapshot gets a note."""
    home = None
    try:
        home = find_home(api, given)
        return home.history(snapshot)
    except ClusterError as error:
        # Few who only plan may read kube-system, and with nothing installed there is seldom anything to miss.
        if not (home and not home.has_crd and has_status(error, 403)):
            snapshot.notes.append(f"The back-offs and the damage of earlier runs are not known. {error}")
        return History(home=home.namespace if home else given or USUAL_NAMESPACE)


def namespace_exists(api: Api, namespace: str) -> bool | None:
    """Return None if that may not be asked. A list is what every command has the permission for."""
    query = {"fieldSelector": f"metadata.name={namespace}"}
    try:
        return bool(api.json("GET", KINDS["Namespace"].path(), query=query).get("items"))
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return None


def _find_home(api: Api, given: str | None) -> Home:
    has_crd = is_crd_served(api)
    if given is not None:
        if namespace_exists(api, given) is False:
            raise InputError(f"--operator-namespace: there is no namespace {given}.")
        return Home(api, given, has_crd)
    installed = _operator_namespaces(api) if has_crd else []
    if installed:
        return Home(api, min(installed), has_crd)
    if namespace_exists(api, USUAL_NAMESPACE):
        return Home(api, USUAL_NAMESPACE, has_crd)
    return Home(api, WITH_NO_OPERATOR, has_crd, is_certain=installed is not None)


def _operator_namespaces(api: Api) -> list[str] | None:
    """Ask the operator's ClusterRoleBinding, which no tenant can forge. Return None if that may not be read."""
    selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
    try:
        bindings = list(list_items(api, _BINDINGS, {"labelSelector": selector}))
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    subjects = (subject for binding in bindings for subject in binding.get("subjects") or ())
    return [subject["namespace"] for subject in subjects if subject["kind"] == "ServiceAccount"]
