"""The operator's copy of the cluster's policies, and the one way to change a status."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import retry_on_conflict
from resettle.cluster.resources.policies import PolicyObject, decode_policy, get_policy, list_policies, put_status
from resettle.cluster.resources.records import PolicyStatus
from resettle.errors import InputError
from resettle.policy.loading import policy_from_object
from resettle.policy.schedule import Schedule
from resettle.policy.schema import Policy


@dataclass(frozen=True)
class ParsedPolicy:
    """A DeschedulerPolicy object, and what it means."""

    object: PolicyObject
    policy: Policy | None = None
    schedule: Schedule | None = None
    problem: str = ""  # Why there is no policy.

    @classmethod
    def of(cls, found: PolicyObject) -> "ParsedPolicy":
        try:
            policy = policy_from_object(found.body)
            spec = policy.spec
            return cls(found, policy, None if spec.schedule is None else Schedule(spec.schedule, spec.time_zone))
        except (InputError, ValueError) as error:
            return cls(found, problem=str(error))

    @property
    def name(self) -> str:
        return self.object.name

    @property
    def status(self) -> PolicyStatus:
        return self.object.status


class StatusUpdate(NamedTuple):
    before: ParsedPolicy
    after: ParsedPolicy


class Policies:
    """kopf's events keep it current. So do our own reads and writes, and a list now and then."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = threading.Lock()
        # Replaced whole, never changed, so that any thread can read it. It may lag: nothing is started on its word.
        self.known: dict[str, ParsedPolicy] = {}
        self.changed = threading.Event()
        # What has been learnt since the last list was asked for, which that list must not undo.
        self._kept_since: dict[str, ParsedPolicy] = {}
        self._deleted_since: set[str] = set()

    def observe(self, body: dict[str, Any]) -> None:
        """Takes a policy from the watch. Raises ClusterError if its status cannot be read."""
        self._keep(ParsedPolicy.of(decode_policy(body)))

    def forget(self, name: str, uid: str) -> None:
        with self._lock:
            self._deleted_since.add(uid)
            # Another policy may have taken the name since.
            if name in self.known and self.known[name].object.uid == uid:
                self.known = {key: parsed for key, parsed in self.known.items() if key != name}
        self.changed.set()

    def list_again(self) -> None:
        """For one thread. It holds no lock during the request, as a run takes that just before each eviction."""
        with self._lock:
            self._kept_since = {}
            self._deleted_since = set()
        listed = [ParsedPolicy.of(found) for found in list_policies(self._api) if not found.deleting]
        with self._lock:
            newest_last = sorted([*listed, *self._kept_since.values()], key=_version)
            newest = _by_name(newest_last).values()
            self.known = _by_name(parsed for parsed in newest if parsed.object.uid not in self._deleted_since)

    def fetch(self, policy: PolicyObject) -> ParsedPolicy | None:
        """The policy as it is now. None if it was deleted, even if another has taken its name."""
        found = get_policy(self._api, policy.name)
        if found is None or found.uid != policy.uid or found.deleting:
            self.forget(policy.name, policy.uid)
            return None
        return self._keep(ParsedPolicy.of(found))

    def update(self, policy: PolicyObject, change: Callable[[ParsedPolicy], PolicyStatus]) -> StatusUpdate | None:
        """Reads the policy and writes the changed status as one step. None if the policy was deleted."""

        def attempt() -> StatusUpdate | None:
            before = self.fetch(policy)
            if before is None:
                return None
            status = change(before)
            if status == before.status:
                return StatusUpdate(before, before)
            after = ParsedPolicy.of(put_status(self._api, before.object, status))
            return StatusUpdate(before, self._keep(after))

        # After a 404, the next read finds out whether it was deleted.
        return retry_on_conflict(attempt, statuses=(404, 409))

    def _keep(self, parsed: ParsedPolicy) -> ParsedPolicy:
        if parsed.object.deleting:
            self.forget(parsed.name, parsed.object.uid)
            return parsed
        with self._lock:
            known = self.known.get(parsed.name)
            # The watch also brings versions that our own reads and writes have overtaken.
            if known is None or _version(known) < _version(parsed):
                self.known = _by_name([*self.known.values(), parsed])
                self._kept_since[parsed.name] = parsed
                self.changed.set()
        return parsed


def _by_name(policies: Iterable[ParsedPolicy]) -> dict[str, ParsedPolicy]:
    """Of two with one name, the last stays."""
    return {parsed.name: parsed for parsed in sorted(policies, key=lambda parsed: parsed.name)}


def _version(parsed: ParsedPolicy) -> int:
    return int(parsed.object.body["metadata"]["resourceVersion"])
