"""The cluster's policies as last read, and the one way to change a status."""

from collections.abc import Callable
from dataclasses import dataclass

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.policies import PolicyObject, get_policy, list_policies, put_status
from resettle.cluster.resources.records import PolicyStatus
from resettle.errors import InputError
from resettle.policy.loading import policy_from_object
from resettle.policy.schedule import Schedule
from resettle.policy.schema import Policy

_CONFLICTS = 5


@dataclass(frozen=True)
class Entry:
    """A policy object, and what it means."""

    object: PolicyObject
    policy: Policy | None = None
    schedule: Schedule | None = None
    problem: str = ""  # Why there is no policy.

    @classmethod
    def of(cls, found: PolicyObject) -> "Entry":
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


class Policies:
    def __init__(self, api: Api) -> None:
        self._api = api
        # Replaced whole, never changed, so that any thread can read it. It may lag: nothing is started on its word.
        self.known: dict[str, Entry] = {}

    def refresh(self) -> None:
        self.known = {found.name: Entry.of(found) for found in list_policies(self._api) if not found.deleting}

    def fetch(self, policy: PolicyObject) -> Entry | None:
        """The policy as it is now. None if it was deleted, even if another has taken its name."""
        found = get_policy(self._api, policy.name)
        return Entry.of(found) if found and found.uid == policy.uid and not found.deleting else None

    def update(self, policy: PolicyObject, change: Callable[[Entry], PolicyStatus]) -> tuple[Entry, Entry] | None:
        """Reads the policy and writes the changed status as one step. Gives it before and after, or None if deleted."""
        conflicts = 0
        while before := self.fetch(policy):
            status = change(before)
            if status == before.status:
                return before, before
            try:
                return before, Entry.of(put_status(self._api, before.object, status))
            except ApiError as error:
                conflicts += 1
                if error.status not in (404, 409) or conflicts == _CONFLICTS:
                    raise
        return None
