"""How a pod opts out of eviction, or in. An opt-out beats an opt-in."""

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot

_OURS = "resettle.dev/evict"
_UPSTREAM = "descheduler.alpha.kubernetes.io"


def _says(value: str | None, word: str) -> bool:
    return value is not None and value.strip().lower() == word


def _refuses(value: str | None) -> bool:
    # A misspelt "false" must not let a pod go.
    return value is not None and not _says(value, "true")


def opt_out(snapshot: Snapshot, pod: Pod) -> str | None:
    given, namespace = pod.annotations, snapshot.namespaces.get(pod.namespace)
    if _refuses(given.evict) or _refuses(pod.labels.get(_OURS)):
        return f"it opts out with {_OURS}"
    if namespace and (_refuses(namespace.metadata.annotations.evict) or _refuses(namespace.metadata.labels.get(_OURS))):
        return f"its namespace opts out with {_OURS}"
    if _refuses(given.safe_to_evict):
        return "it opts out with cluster-autoscaler.kubernetes.io/safe-to-evict"
    if given.do_not_disrupt is not None and not _says(given.do_not_disrupt, "false"):
        return "it opts out with karpenter.sh/do-not-disrupt"
    if given.prefer_no_eviction is not None:
        return f"it opts out with {_UPSTREAM}/prefer-no-eviction"
    return f"it opts out with {_UPSTREAM}/evict" if _says(given.upstream_evict, "false") else None


def opts_in(pod: Pod) -> bool:
    return pod.annotations.upstream_evict is not None and not _says(pod.annotations.upstream_evict, "false")
