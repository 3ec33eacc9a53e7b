"""What a pod asks of a node, summed as kube-scheduler sums it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TypeVar

from msgspec.structs import replace

from resettle.model.pod_spec import Container, PodSpec, ResourceRequirements
from resettle.model.pod_status import PodStatus
from resettle.model.quantities import Quantity, Resources, amount, parse_quantity, whole
from resettle.model.shapes import Shape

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


def held_spec(shape: Shape, status: PodStatus) -> PodSpec | None:
    """The spec with the requests that the node holds, if they differ."""
    spec = _with_container_requests(shape.spec, status)
    requests = _pod_requests(shape, status)
    if requests != spec.resources.requests:
        spec = replace(spec, resources=replace(spec.resources, requests=requests))
    return None if spec is shape.spec else spec


def _is_infeasible(status: PodStatus) -> bool:
    """The scheduler keeps room for a resize that may still happen, but not for one that the kubelet has refused."""
    return any(each.type == "PodResizePending" and each.reason == "Infeasible" for each in status.conditions)


def _with_container_requests(spec: PodSpec, status: PodStatus) -> PodSpec:
    statuses = status.container_statuses + status.init_container_statuses
    granted = {each.name: each for each in statuses if each.resources}
    if not granted:
        return spec

    def held(container: Container) -> Container:
        found = granted.get(container.name)
        asked = container.resources.requests
        if not found or not found.resources:
            return container
        if found.resources.requests == asked == (found.allocated_resources or asked):
            return container
        requests = larger_requests(found.resources.requests, found.allocated_resources or {})
        if not _is_infeasible(status):
            requests = larger_requests(requests, asked)
        return replace(container, resources=replace(container.resources, requests=requests))

    containers = tuple(map(held, spec.containers))
    init = tuple(held(each) if each.restart_policy == "Always" else each for each in spec.init_containers)
    if containers == spec.containers and init == spec.init_containers:
        return spec
    return replace(spec, containers=containers, init_containers=init)


def _pod_requests(shape: Shape, status: PodStatus) -> dict[str, Quantity]:
    """The pod-level requests, raised to what the status of the whole pod gives."""
    asked = shape.spec.resources.requests
    if status.resources is None and status.allocated_resources is None:
        return asked
    granted = status.resources.requests if status.resources else {}
    if status.allocated_resources and status.allocated_resources != granted:
        granted = larger_requests(granted, status.allocated_resources)
    requests = dict(asked)
    for name, quantity in granted.items():
        if name not in asked:
            # The containers' own requests count, unless the node holds more.
            if amount(name, quantity) > shape.requests.get(name, 0):
                requests[name] = quantity
        elif _is_infeasible(status) or amount(name, quantity) > amount(name, asked[name]):
            requests[name] = quantity
    return requests
