"""Puts objects into a Snapshot, from whatever source."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from resettle.model.kinds import Kind
from resettle.model.meta import Metadata, Object
from resettle.model.nodes import Image, Node
from resettle.model.owners import Owner
from resettle.model.pod_spec import without_other_mounts
from resettle.model.pods import PodCompactor, PodObject
from resettle.model.snapshot import Snapshot

_UNREADABLE = (msgspec.ValidationError, ValueError, OverflowError)
# Each trial reads the whole object, so an absurd one must not have as many trials as it has fields.
_MOST_TRIALS = 500


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value


class SnapshotBuilder:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._compactor = PodCompactor()
        self._images: dict[Image, Image] = {}

    def stored_form(self, kind: Kind, item: Object) -> Any:
        """The value that the snapshot keeps for this object."""
        if isinstance(item, PodObject):
            return self._compactor.compact(item)
        if isinstance(item, Node):
            # Nodes repeat each other's labels and images, so one copy of each saves memory.
            labels = {sys.intern(key): sys.intern(value) for key, value in item.metadata.labels.items()}
            images = tuple(self._images.setdefault(image, image) for image in item.status.images)
            status = replace(item.status, images=images)
            return replace(item, metadata=replace(item.metadata, labels=labels), status=status)
        if isinstance(item, Owner) and (kind.name == "Deployment" or item.spec.replicas == 0):
            return replace(item, spec=replace(item.spec, template=None))  # No pod is made from it.
        if isinstance(item, Owner) and item.spec.template:
            template = replace(item.spec.template, spec=without_other_mounts(item.spec.template.spec))
            return replace(item, spec=replace(item.spec, template=template))
        return item

    def add(self, kind: Kind, item: Object) -> str:
        """Returns the object's key."""
        key = item.metadata.key
        try:
            self.snapshot.table(kind.name)[key] = self.stored_form(kind, item)
        except _UNREADABLE:
            return self.add_plain(kind, msgspec.to_builtins(item))
        if self.snapshot.unreadable:
            self.snapshot.unreadable.pop((kind.name, key), None)
        return key

    def add_plain(self, kind: Kind, given: dict[str, Any]) -> str:
        """Adds decoded JSON or YAML. What cannot be understood is recorded, and the rest of the object still counts."""
        plain = without_nulls(given)
        meta = plain.get("metadata")
        if not isinstance(meta, dict) or not isinstance(meta.get("name"), str) or not meta["name"]:
            raise ValueError(f"a {kind.name} has no metadata.name")
        if not isinstance(meta.get("namespace", ""), str):
            raise ValueError(f"the namespace of the {kind.name} {meta['name'][:253]} is not text; put it in quotes")
        if not kind.namespaced:
            meta["namespace"] = ""
        elif not meta.get("namespace"):
            meta["namespace"] = "default"
        key = Metadata(meta["name"], meta["namespace"]).key
        try:
            stored = self._convert(kind, plain)
            self.snapshot.unreadable.pop((kind.name, key), None)
        except _UNREADABLE as error:
            stored = self._convert(kind, salvaged(plain, partial(self._readable, kind)))
            self.snapshot.unreadable[kind.name, key] = str(error)
        self.snapshot.table(kind.name)[key] = stored
        return key

    def remove(self, kind: Kind, key: str) -> None:
        self.snapshot.table(kind.name).pop(key, None)
        self.snapshot.unreadable.pop((kind.name, key), None)

    def forget_unused(self, kind: Kind) -> None:
        """Drop the shared values that no object has any more. A watch that lasts would pile them up."""
        if kind.name == "Pod":
            self._compactor.keep_only_for(self.snapshot.pods.values())
        elif kind.name == "Node":
            self._images = {image: image for node in self.snapshot.nodes.values() for image in node.status.images}

    def _convert(self, kind: Kind, plain: dict[str, Any]) -> Any:
        return self.stored_form(kind, msgspec.convert(plain, kind.type))

    def _readable(self, kind: Kind, plain: dict[str, Any]) -> bool:
        try:
            self._convert(kind, plain)
        except _UNREADABLE:
            return False
        return True


def salvaged(given: dict[str, Any], readable: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """`given` must have a readable name and namespace."""
    kept = {"metadata": {name: given["metadata"][name] for name in ("name", "namespace")}}
    trials = 0

    def put(into: Any, key: Any, value: Any) -> bool:
        nonlocal trials
        trials += 1
        if trials > _MOST_TRIALS:
            return False
        if isinstance(into, list):
            key = len(into)
            into.append(value)
        else:
            into[key] = value
        fits = readable(kept)
        if not fits:
            del into[key]
        return fits

    # Level by level, so that the trials go to the fields that matter most.
    queue: list[tuple[Any, Any]] = [(given, kept), (given["metadata"], kept["metadata"])]
    for source, into in queue:
        entries = source.items() if isinstance(source, dict) else enumerate(source)
        for key, value in entries:
            if isinstance(into, dict) and key in into:
                continue
            if put(into, key, value):
                continue
            if isinstance(value, dict | list):
                # It cannot be read whole, so keep it empty and try its parts in a later turn.
                part = type(value)()
                if put(into, key, part):
                    queue.append((value, part))
    return kept
