"""What a pod asks of a node, summed as kube-scheduler sums it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TypeVar

from msgspec.structs import replace

from resettle.model.pod_spec import Container, PodSpec, ResourceRequirements
from resettle.model.quantities import Quantity, Resources, parse_quantity, whole

Amount = TypeVar("Amount", int, Fraction)
# For scoring alone, a container without a request counts as this.
_ASSUMED: Mapping[str, Quantity] = {"cpu": "100m", "memory": "200Mi"}
_ZERO = Fraction(0)


def _exact(container: Container, assumed: Mapping[str, Quantity]) -> dict[str, Fraction]:
    return {name: parse_quantity(value) for name, value in {**assumed, **container.resources.requests}.items()}


def _add(total: dict[str, Fraction], more: dict[str, Fraction]) -> dict[str, Fraction]:
    return total | {name: total[name] + value if name in total else value for name, value in more.items()}


def larger_amounts(one: dict[str, Amount], other: dict[str, Amount]) -> dict[str, Amount]:
    return one | {name: max(one.get(name, value), value) for name, value in other.items()}


def pod_requests(spec: PodSpec, assumed: Mapping[str, Quantity] | None = None) -> Resources:
    """The larger of what the pod needs once it runs, and at the peak while its init containers run one by one."""
    steady: dict[str, Fraction] = {}
    peak: dict[str, Fraction] = {}
    for container in spec.init_containers:
        with_sidecars = _add(steady, _exact(container, assumed or {}))
        if container.restart_policy == "Always":
            steady = with_sidecars
        else:
            peak = larger_amounts(peak, with_sidecars)
    for container in spec.containers:
        steady = _add(steady, _exact(container, assumed or {}))
    total = larger_amounts(steady, peak)
    total |= {name: parse_quantity(value) for name, value in spec.resources.requests.items()}
    total = _add(total, {name: parse_quantity(value) for name, value in spec.overhead.items()})
    return {name: whole(name, value) for name, value in total.items()}


def pod_limits(spec: PodSpec) -> Resources:
    """Summed like the requests, as a ResourceQuota counts them. A resource with no limit gets no overhead."""

    def as_requests(container: Container) -> Container:
        return replace(container, resources=ResourceRequirements(container.resources.limits))

    limited = replace(
        spec,
        containers=tuple(map(as_requests, spec.containers)),
        init_containers=tuple(map(as_requests, spec.init_containers)),
        resources=ResourceRequirements(spec.resources.limits),
    )
    without_overhead = pod_requests(replace(limited, overhead={}))
    return {name: limit for name, limit in pod_requests(limited).items() if without_overhead.get(name)}


def scoring_requests(spec: PodSpec, requests: Resources) -> Resources:
    """The requests that NodeResourcesFit scores with, given the pod's real ones."""
    assumed = _ASSUMED
    if spec.resources.requests:
        assumed = {name: value for name, value in _ASSUMED.items() if name not in requests}
    containers = spec.containers + spec.init_containers
    if all(name in container.resources.requests for container in containers for name in assumed):
        return requests
    return pod_requests(spec, assumed)


def scoring_requests_apart(spec: PodSpec) -> Resources:
    """As 1.31 scores a pod that is on a node: sidecars count toward the init containers' peak, but not after it."""
    defaults = {name: parse_quantity(value) for name, value in _ASSUMED.items()}
    sidecars: dict[str, Fraction] = {}
    total: dict[str, Fraction] = {}
    for container in spec.containers:
        total = _add(total, _exact(container, _ASSUMED))
    for container in spec.init_containers:
        together = _add(sidecars, _exact(container, {}))
        if container.restart_policy == "Always":
            sidecars = together
        total = larger_amounts(total, defaults | together)
    total = _add(total, {name: parse_quantity(value) for name, value in spec.overhead.items()})
    return pod_requests(spec) | {name: whole(name, total.get(name, _ZERO)) for name in _ASSUMED}


def larger_requests(one: Mapping[str, Quantity], other: Mapping[str, Quantity]) -> dict[str, Quantity]:
    """The larger quantity of each resource. In ascending order, that is the one that the dict keeps."""
    both = [*one.items(), *other.items()]
    return dict(sorted(both, key=lambda pair: parse_quantity(pair[1])))
