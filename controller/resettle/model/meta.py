"""What all Kubernetes objects share. A field that is not declared is never decoded, kept or written to a snapshot."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, field

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On, Row

Labels = Mapping[str, str]
Time = Annotated[datetime, msgspec.Meta(tz=True)]
LONG_AGO = datetime.fromtimestamp(0, UTC)
YEARS = range(1970, 3000)  # A time that someone writes must be in these, so that sums with it cannot overflow.

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
LEGACY_REGION = "failure-domain.beta.kubernetes.io/region"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
PAUSE = "resettle.dev/pause"
WINDOW = "resettle.dev/window"
NOT_BEFORE = "resettle.dev/not-before"


class Value(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """A part of an object, under the API's own field names."""


class Present(Value, frozen=True):
    """A field of which only the presence matters."""


class Annotations(Value, frozen=True):
    evict: str | None = field(default=None, name="resettle.dev/evict")
    surge: str | None = field(default=None, name="resettle.dev/surge")
    pause: str | None = field(default=None, name=PAUSE)
    window: str | None = field(default=None, name=WINDOW)
    not_before: str | None = field(default=None, name=NOT_BEFORE)
    detached_from: str = field(default="", name="resettle.dev/detached-from")
    detached_until: str = field(default="", name="resettle.dev/detached-until")
    deletion_cost: str | None = field(default=None, name=DELETION_COST)
    silence_advice: str = field(default="", name="resettle.dev/silence-advice")
    safe_to_evict: str | None = field(default=None, name=known_keys.SAFE_TO_EVICT)
    safe_local_volumes: str = field(default="", name=known_keys.SAFE_LOCAL_VOLUMES)
    do_not_disrupt: str | None = field(default=None, name=known_keys.DO_NOT_DISRUPT)
    do_not_evict: str | None = field(default=None, name=known_keys.DO_NOT_EVICT)
    do_not_consolidate: str | None = field(default=None, name=known_keys.DO_NOT_CONSOLIDATE)
    scale_down_disabled: str | None = field(default=None, name=known_keys.SCALE_DOWN_DISABLED)
    daemon_set_pod: str | None = field(default=None, name=known_keys.DAEMON_SET_POD)
    vpa_containers: str | None = field(default=None, name=known_keys.VPA_CONTAINERS)
    vpa_updates: str | None = field(default=None, name=known_keys.VPA_UPDATES)
    upstream_evict: str | None = field(default=None, name=known_keys.UPSTREAM_EVICT)
    prefer_no_eviction: str | None = field(default=None, name=known_keys.PREFER_NO_EVICTION)
    eviction_in_progress: str | None = field(default=None, name=known_keys.EVICTION_IN_PROGRESS)
    mirror: str | None = field(default=None, name="kubernetes.io/config.mirror")
    config_source: str = field(default="api", name="kubernetes.io/config.source")
    selected_node: str = field(default="", name="volume.kubernetes.io/selected-node")
    bind_completed: str | None = field(default=None, name="pv.kubernetes.io/bind-completed")
    legacy_storage_class: str | None = field(default=None, name="volume.beta.kubernetes.io/storage-class")
    revision: str = field(default="", name="deployment.kubernetes.io/revision")
    default_class: str = field(default="", name="storageclass.kubernetes.io/is-default-class")

    def find(self, meaning: Meaning) -> Row | None:
        return known_keys.find(On.ANNOTATION, meaning, msgspec.to_builtins(self))


def api_group(api_version: str) -> str:
    """Empty for the core group."""
    return api_version.rpartition("/")[0]


class OwnerReference(Value, frozen=True):
    kind: str
    name: str
    api_version: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Value, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class Object(Value, frozen=True):
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name


class Condition(Value, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    last_transition_time: Time | None = None


def described(description: str) -> Meta:
    return Meta(description=description)


def described_time(description: str) -> Meta:
    return Meta(description=description, tz=True)


class Record(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, kw_only=True):
    """A part of an object that resettle stores."""
