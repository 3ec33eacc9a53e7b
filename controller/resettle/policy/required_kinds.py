"""Which kinds a policy needs read."""

from resettle.model.kinds import KINDS, KINDS_FOR_SURGE
from resettle.policy.schema import PolicySpec


def kinds_needed(spec: PolicySpec, advice: bool = True) -> set[str]:
    kinds = {name for name, kind in KINDS.items() if not kind.optional}
    if any(settings.source == "MetricsServer" for settings in spec.load_settings):
        kinds |= {"NodeMetrics", "PodMetrics"}
    if advice and "RequestsFarFromUsage" not in spec.advice.disabled:
        kinds.add("PodMetrics")
    if spec.surge.enabled:
        kinds.update(KINDS_FOR_SURGE)
    return kinds
