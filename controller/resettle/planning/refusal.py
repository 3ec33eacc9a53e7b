"""Why a pod stays, as data. `report.refusals` makes the sentence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from resettle.model.codes import Reason
from resettle.model.pods import Pod
from resettle.model.workloads import Workload
from resettle.policy.drain import Flag


class Remedy(Enum):
    """What would free the pod. Every refusal has one, so that refusals can be counted by it."""

    NONE = auto()
    WAIT = auto()  # The obstacle ends by itself.
    RUN_AGAIN = auto()
    WAIT_FOR_NEW_PODS = auto()  # Those that this plan makes must prove themselves first.
    WAIT_FOR_TIME = auto()  # A window is to open, or a freeze to end.
    END_PAUSE = auto()
    # With `resettle resume`.
    END_HOLD = auto()
    END_BACK_OFF = auto()
    ADD_FLAG = auto()  # To `resettle drain`.
    # In the policy.
    ALLOW_MORE_MOVES = auto()  # Room for a Pending pod is made in one run.
    ALLOW_OWNER_KIND = auto()
    ALLOW_UNPREDICTABLE = auto()
    ALLOW_ZERO_BUDGETS = auto()
    DESCRIBE_NEW_NODES = auto()
    DESCRIBE_SCHEDULER = auto()
    ENABLE_AUTOSCALER = auto()
    EXPECT_EVERY_ZONE = auto()
    LOWER_CONFIDENCE = auto()
    MARK_VOLUME_DISPOSABLE = auto()
    PROTECT_ONLY_DATA = auto()
    RAISE_LIMIT = auto()
    RAISE_ZERO_LIMIT = auto()
    RECONCILE_STRATEGIES = auto()
    RELAX_PROTECTION = auto()
    STEER = auto()
    STEER_MORE_NODES = auto()
    SURGE = auto()
    WIDEN_DESTINATIONS = auto()
    WIDEN_SCOPE = auto()
    # In the workload.
    ADD_OWNER = auto()
    CHANGE_JOB = auto()
    FINISH_ROLLOUT = auto()
    MOVE_BY_HAND = auto()
    OPT_OUT_OF_SURGE = auto()
    RELAX_OWN_AFFINITY = auto()
    REMOVE_GATE = auto()
    REMOVE_NODE_NAME = auto()
    REMOVE_OPT_OUT = auto()
    REPAIR_ANNOTATION = auto()
    REPAIR_NEW_PODS = auto()
    REPAIR_WORKLOAD = auto()
    REQUEST_EVICTION = auto()
    REQUIRE_BETTER_NODE = auto()  # A required rule in place of a preferred one.
    SET_RESOURCES = auto()
    UPDATE_POD = auto()
    # In its PodDisruptionBudgets.
    ALLOW_UNHEALTHY = auto()
    ASK_OPERATOR = auto()
    KEEP_ONE_BUDGET = auto()
    LOOSEN_BUDGET = auto()
    REPAIR_BUDGET = auto()
    WAIT_FOR_BUDGET = auto()
    # In its storage.
    MOVE_DATA = auto()
    MOVE_PODS_TOGETHER = auto()
    USE_PERSISTENT_VOLUME = auto()
    # In the cluster.
    ADD_ROOM = auto()
    ADD_SECOND_NODE = auto()  # The only better node has the other replicas.
    ADD_USABLE_NODE = auto()  # The replacement fits a better node, but might not run there.
    ALLOW_CHANGES = auto()  # Those that a surge makes.
    ALLOW_EVICTION = auto()
    ALLOW_RECORDS = auto()
    # Nothing fits, but an autoscaler would add a node for a Pending pod. The planner applies this remedy itself.
    EVICT_FOR_NEW_NODE = auto()
    RAISE_QUOTA = auto()
    REPAIR_NODES = auto()
    REPAIR_OBJECT = auto()  # One that is missing, or cannot be read.
    RESUME_STEERING = auto()


@dataclass(frozen=True)
class ObjectRef:
    """A Kubernetes object that is in the way."""

    kind: str
    name: str
    namespace: str = ""

    @classmethod
    def of_pod(cls, pod: Pod) -> "ObjectRef":
        return cls("Pod", pod.name, pod.namespace)

    @classmethod
    def of_key(cls, kind: str, key: str) -> "ObjectRef":
        namespace, _, name = key.rpartition("/")
        return cls(kind, name, namespace)

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class RejectedNodes:
    """Nodes that will not take a replacement, all for one cause."""

    count: int
    first_names: list[str]
    why: str


@dataclass(frozen=True)
class Setting:
    """A value for a field of the policy. For a list, it is an entry to add."""

    path: str  # Such as protect.localStorage.
    value: bool | int | str | None = None  # None where the user has to choose.


@dataclass(frozen=True)
class Confidential:
    """For a refusal whose facts are about other pods than the one that stays."""

    namespace: str  # Whose team may hear them. Empty if they may be of any namespace.
    instead: str  # What every other team is told.


Fact = str | int | ObjectRef | Workload | list[ObjectRef] | list[Workload] | list[str] | list[RejectedNodes]


class Refusal(Struct, frozen=True):
    reason: Reason
    remedy: Remedy
    # Follows "ns/pod stays on node:". As in str.format, {name} stands for a fact, and {name:pod} gives "3 pods".
    # Text from the cluster belongs in `facts`, never here.
    template: str
    facts: Mapping[str, Fact] = {}
    # Whether it may lift within moments, as when a controller has yet to update a status. A live run then waits.
    transient: bool = False
    until: datetime | None = None  # It ends by itself at this time.
    # The keys of the pods that need this one beside them, if that keeps it from a move.
    needed_by: tuple[str, ...] = ()
    setting: Setting | None = None  # One that would lift it.
    concerns: Workload | None = None  # The remedy is for this workload, if that is not the pod's own.
    flag: Flag | None = None  # With this option, `resettle drain` passes it over.
    # Not needed for an ObjectRef among the facts: a team never sees the name of another namespace's.
    confidential: Confidential | None = None
    # The checks on the landing come before this one, and were left out. So the pod might stay even without it.
    is_first_look: bool = False

    @property
    def objects(self) -> list[ObjectRef]:
        """The objects in the way."""
        return [found for fact in self.facts.values() for found in _objects_in(fact)]

    def as_transient(self, transient: bool = True) -> "Refusal":
        return self if transient == self.transient else replace(self, transient=transient)

    def ending_at(self, until: datetime | None) -> "Refusal":
        return replace(self, until=until)

    def lifted_by(self, path: str, value: bool | int | str | None = None) -> "Refusal":
        return replace(self, setting=Setting(path, value))

    def in_drain_lifted_by(self, flag: Flag) -> "Refusal":
        return replace(self, flag=flag)

    def only_for(self, namespace: str, instead: str) -> "Refusal":
        return self if self.confidential else replace(self, confidential=Confidential(namespace, instead))

    def preceded_by(self, template: str, **more: Fact) -> "Refusal":
        return replace(self, template=template + self.template, facts={**self.facts, **more})

    def followed_by(self, template: str, **more: Fact) -> "Refusal":
        return replace(self, template=self.template + template, facts={**self.facts, **more})


def refuse(reason: Reason, remedy: Remedy, template: str, /, **facts: Fact) -> Refusal:
    return Refusal(reason, remedy, template, facts)


# These are for a pod that would have to move for the sake of its node, or of another pod.
JUST_MOVED = refuse("LimitReached", Remedy.RUN_AGAIN, "it has just been moved there, and a pod moves once in a run.")
OUT_OF_SCOPE = refuse("Protected", Remedy.WIDEN_SCOPE, "it is outside the policy's scope.")


def _objects_in(fact: object) -> Iterator[ObjectRef]:
    if isinstance(fact, ObjectRef):
        yield fact
    elif isinstance(fact, Workload):
        yield ObjectRef(fact.kind, fact.name, fact.namespace)
    elif isinstance(fact, list):
        for item in fact:
            yield from _objects_in(item)
