"""Keys that upstream ignores at the top of its policy, most of them left from the retired format."""

from typing import Any

from resettle.files.documents import Document
from resettle.policy.upstream.shared import is_blank
from resettle.policy.validation import refusal

_IN_THE_EVICTOR = "the DefaultEvictor's args"
# Ignoring these evicts less than their author meant.
_WIDENING = ("evictLocalStoragePods", "evictDaemonSetPods", "evictSystemCriticalPods", "evictFailedBarePods")
# Ignoring these would evict more. Each is given with its place.
_NARROWING = {
    "ignorePvcPods": _IN_THE_EVICTOR,
    "ignorePodsWithoutPDB": _IN_THE_EVICTOR,
    "namespaces": "each plugin's args",
}


def without_leftovers(policy: Document, warnings: list[str]) -> dict[str, Any]:
    """Raises InputError for one that is meant to protect pods."""
    mistakes = []
    for section in [policy, *policy.entries("profiles")]:
        for name, place in _NARROWING.items():
            if _is_set(section.get(name).value):
                cause = f"upstream ignores this here, so it protects no pod. Move it to {place}, or remove it."
                mistakes.append(((*section.path[len(policy.path) :], name), cause))
    if mistakes:
        raise refusal(policy, mistakes)
    if _is_set(policy.get("strategies").value):
        warnings.append("strategies: is left from the retired format. Beside profiles it has no effect, as upstream.")
    for name in _WIDENING:
        if _is_set(policy.get(name).value):
            warnings.append(f"{name}: has no effect here, as upstream. It belongs in {_IN_THE_EVICTOR}.")
    return {name: value for name, value in policy.value.items() if name not in ("strategies", *_WIDENING, *_NARROWING)}


def _is_set(value: Any) -> bool:
    return value is not False and not is_blank(value)
