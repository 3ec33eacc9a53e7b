"""NoReadinessProbe: moves whose success cannot be seen."""

from collections.abc import Iterator

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.model.pods import Pod
from resettle.wording import counted


def no_readiness_probe(context: AdviceContext) -> Iterator[Finding]:
    for workload, moved in context.moved.items():
        # Nothing waits for a finished pod's replacement, and a Job serves nobody.
        pods = [pod for pod in moved if not pod.finished and pod.owner_kind != "Job"]
        if pods and not _probed(context, pods[0]):
            yield Finding(
                "NoReadinessProbe",
                workload.key,
                f"The plan moves {counted(len(pods), 'pod')} of it, and it has no readiness probe. A replacement is "
                "Ready as soon as it starts, so the next pod may be evicted before that one can serve.",
                "Add a readinessProbe. Until then, minReadySeconds makes resettle wait longer.",
                len(pods),
            )


def _probed(context: AdviceContext, pod: Pod) -> bool:
    # The template describes the replacement, and leaves out a mesh's sidecar, whose probe says nothing of the app.
    owner = context.snapshot.owner(pod.namespace, pod.owner)
    spec = owner.spec.template.spec if owner and owner.spec.template else pod.shape.spec
    return any(container.readiness_probe is not None for container in spec.containers + spec.init_containers)
