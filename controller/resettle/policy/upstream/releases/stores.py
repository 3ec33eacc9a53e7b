"""The ConfigMaps and Secrets of a file, as places that hold values."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass

from resettle.files.documents import Document
from resettle.files.text import as_utf8
from resettle.policy.upstream.objects import ByName, kind_of, label_of, name_of, namespace_of
from resettle.policy.upstream.releases.layers import Elsewhere, Layer, text_values
from resettle.policy.upstream.releases.release import Release, may_concern_upstream, mentions_policy
from resettle.policy.upstream.running import noted
from resettle.policy.warnings import MAY_BE_DRY_RUN

_KINDS = ("ConfigMap", "Secret")
_VALUES_KEY = re.compile(r"""(?m)(^ *|[{,] *)["']?(deschedulerPolicy|cmdOptions)["']? *:""")


@dataclass(eq=False)
class Entry:
    """One key of a ConfigMap or a Secret."""

    store: Document
    key: str
    field: Document
    text: str
    mentions_policy: bool
    is_used: bool = False

    def layers(self) -> list[Layer]:
        return text_values(self.field, self.text)


class Stores:
    def __init__(self, documents: list[Document]) -> None:
        self._entries = [entry for each in documents if kind_of(each) in _KINDS for entry in _entries(each)]
        self._by_key: dict[tuple[str, str], ByName[Entry]] = {}
        for entry in self._entries:
            by_name = self._by_key.setdefault((kind_of(entry.store), entry.key), ByName())
            by_name.add(name_of(entry.store), namespace_of(entry.store), entry)

    def take(self, kind: str, name: str, namespace: str, key: str) -> Entry | None:
        """None unless the file has exactly one that fits."""
        found = self._by_key.get((kind, key), ByName()).find(name, namespace)
        if len(found) != 1:
            return None
        found[0].is_used = True
        return found[0]

    def unused(self) -> Iterator[tuple[Release, Entry]]:
        """The chart's values that no release in the file refers to."""
        for entry in self._entries:
            if entry.is_used or not _VALUES_KEY.search(entry.text):
                continue
            # Other charts have cmdOptions too.
            if may_concern_upstream(f"{name_of(entry.store)} {entry.key} {entry.text}"):
                label = label_of(entry.store)
                note = noted(f"The file has {label} without the release that uses it. {MAY_BE_DRY_RUN}")
                namespace = namespace_of(entry.store)
                yield Release(entry.store, label, namespace=namespace, running=note, only_values=True), entry


def absent(kind: str, name: str, key: str, reference: Document) -> Elsewhere:
    what = f"the {kind[:60]} {name[:120]}" + ("" if key == "values.yaml" else f" (key {key[:60]})")
    remedy = f"Give the file with that {kind[:60]} instead, or the values file that it is generated from."
    return Elsewhere(what, reference, remedy)


def _entries(store: Document) -> Iterator[Entry]:
    texts = {}
    for section in ("data", "stringData"):
        data = store.get(section)
        for key in data.value if isinstance(data.value, dict) else ():
            is_encoded = kind_of(store) == "Secret" and section == "data"
            texts[key] = data.get(key), _text(data.get(key), is_encoded)
    for key, (field, text) in texts.items():
        if text is not None:
            yield Entry(store, key, field, text, mentions_policy(text))


def _text(field: Document, is_encoded: bool) -> str | None:
    """Return the field's text, or None if it cannot be read, as when SOPS has encrypted it."""
    text = "" if field.value is None else field.value
    if not isinstance(text, str) or text.startswith("ENC["):
        return None
    try:
        return as_utf8([base64.b64decode("".join(text.split()), validate=True)]).decode() if is_encoded else text
    except ValueError:
        return None
