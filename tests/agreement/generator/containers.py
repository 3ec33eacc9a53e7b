"""The part of a random pod that takes up room: containers, requests, host ports and resizes."""

from tests.agreement.generator.nodes import GPU, HUGE_PAGES
from tests.support.objects import item

RUNTIME_CLASS = item("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox")
RUNTIME_CLASS["overhead"] = {"podFixed": {"cpu": "250m", "memory": "300Mi"}}
_IMAGES = ("example.invalid/big:1", "example.invalid:5000/mid", "example.invalid/small:1", "example.invalid/other:1")
_CPU = ("0", "10m", "50m", "100m", "150m", "250m", "0.3335", "1")
_MEMORY = ("0", "32Mi", "100M", "128Mi", "256Mi", "500Mi", "1.5Gi")


def _resources(dice):
    if dice.chance(0.12):
        return {}
    requests = dice.fields(cpu=(0.85, dice.choice(_CPU)), memory=(0.85, dice.choice(_MEMORY)))
    requests |= dice.fields(**{"ephemeral-storage": (0.1, dice.pick("1Gi", "8Gi"))})
    limits = dice.fields(**{GPU: (0.07, "1"), HUGE_PAGES: (0.03 if requests.keys() & {"cpu", "memory"} else 0, "64Mi")})
    return {"requests": requests, "limits": limits}


def _container(dice, name, free_ports, port_chance):
    made = {"name": name, "image": dice.choice(_IMAGES), "resources": _resources(dice)}
    if free_ports and dice.chance(port_chance):
        number = free_ports.pop(dice.randrange(len(free_ports)))
        # These are fields of a pod that never runs.
        address = dice.pick("0.0.0.0", "127.0.0.1", "127.0.0.2", "127.0.0.3")
        more = dice.fields(protocol=(0.3, "UDP"), hostIP=(0.6, address))
        made["ports"] = [{"containerPort": number, "hostPort": number} | more]
    return made


def containers(dice):
    """Fields of a pod's spec."""
    ports = [80, 443]
    main = [_container(dice, f"main-{index}", ports, 0.12) for index in range(dice.pick(1, 1, 1, 2))]
    init = [
        _container(dice, f"init-{index}", ports, 0.25) | dice.fields(restartPolicy=(0.5, "Always"))
        for index in range(dice.pick(0, 0, 0, 0, 1, 2, 3))
    ]
    spec = {"containers": main, "initContainers": init} | dice.fields(runtimeClassName=(0.1, "sandbox"))
    if dice.chance(0.12):
        # A pod may not ask for less than its containers. Servers before 1.34 drop the field.
        for container in main + init:
            small = dice.fields(cpu=(0.4, "50m"), memory=(0.4, "64Mi"))
            container["resources"] = {"requests": small}
        asked = {"cpu": dice.pick("300m", "700m"), "memory": dice.pick("400Mi", "1Gi")}
        spec["resources"] = {"requests": {name: asked[name] for name in dice.some(asked)}}
    return spec


def resizing(dice, spec):
    """The status of a pod whose node holds other amounts than its spec asks for."""

    def status(container):
        held = {"cpu": dice.pick("20m", "600m"), "memory": dice.pick("20Mi", "900Mi")}
        allocated = dice.pick(held, container["resources"].get("requests", {}), {"cpu": "900m", "memory": "1200Mi"})
        plain = {"name": container["name"], "image": container["image"], "imageID": "", "ready": True}
        return plain | {"restartCount": 0, "resources": {"requests": held}, "allocatedResources": allocated}

    pending = {"type": "PodResizePending", "status": "True", "reason": dice.pick("Infeasible", "Deferred")}
    return {
        "containerStatuses": [status(container) for container in spec["containers"]],
        "initContainerStatuses": [status(container) for container in spec["initContainers"]],
        "conditions": [pending] if dice.chance(0.7) else [],
    }
