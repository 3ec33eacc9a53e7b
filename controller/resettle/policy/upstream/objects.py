"""What Kubernetes objects in a file are called, and which of them a reference means."""

import re
from collections import defaultdict
from typing import Generic, TypeVar

from resettle.files.documents import Document

T = TypeVar("T")
# What kustomize appends to the name of a ConfigMap or a Secret that it generates.
_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")


def kind_of(document: Document) -> str:
    return document.string("kind")


def group_of(document: Document) -> str:
    return document.string("apiVersion").partition("/")[0]


def name_of(document: Document) -> str:
    return document.string("metadata", "name")


def namespace_of(document: Document) -> str:
    return document.string("metadata", "namespace")


def label_of(document: Document) -> str:
    """As messages name it, such as CronJob kube-system/descheduler."""
    name = "/".join(filter(None, [namespace_of(document), name_of(document)]))
    return f"{kind_of(document)[:60]} {name[:120]}".strip()


class ByName(Generic[T]):
    """Finds by name and namespace. In a repository, either side may still lack its namespace or kustomize's hash."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[str, str, T]]] = defaultdict(list)

    def add(self, name: str, namespace: str, item: T) -> None:
        self._entries[_HASH.sub("", name)].append((name, namespace, item))

    def find(self, name: str, namespace: str) -> list[T]:
        """Those that fit best."""
        plain = _HASH.sub("", name)
        fitting: dict[tuple[bool, bool], list[T]] = defaultdict(list)
        for its_name, its_namespace, item in self._entries.get(plain, ()):
            name_fits = its_name == name or plain in (name, its_name)
            namespace_fits = its_namespace == namespace or "" in (namespace, its_namespace)
            if name_fits and namespace_fits:
                fitting[its_name == name, its_namespace == namespace].append(item)
        return fitting[max(fitting)] if fitting else []
