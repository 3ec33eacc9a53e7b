"""What a node holds for a pod that is being resized in place."""

from msgspec.structs import replace

from resettle.model.pod_spec import Container, PodSpec
from resettle.model.pod_status import PodStatus
from resettle.model.quantities import Quantity, amount
from resettle.model.requests import larger_requests
from resettle.model.shapes import Shape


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
