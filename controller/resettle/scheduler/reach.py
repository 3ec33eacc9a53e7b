"""Where a pod's volumes let it run, and how to say so."""

from typing import NamedTuple

import numpy as np

from resettle.model.pods import Pod
from resettle.model.storage import Claim, PersistentVolume
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import bound_volumes
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.plugins import volume_binding
from resettle.scheduler.state import State
from resettle.wording import counted, listed


class Reach(NamedTuple):
    claim: Claim
    volume: PersistentVolume
    nodes: Mask


def volume_reach(nodes: Nodes, volume: PersistentVolume) -> Mask:
    return volume_binding.reach(nodes, volume) & volume_binding.zone_reach(nodes, volume)


def reaches(state: State, pod: Pod) -> list[Reach]:
    """One entry for each bound claim."""
    pairs = bound_volumes(state.snapshot, pod)
    return [Reach(claim, volume, volume_reach(state.nodes, volume)) for claim, volume in pairs]


def describe_nodes(nodes: Nodes, mask: Mask, as_zones: bool = True) -> str:
    """Such as 'zone a' where the mask is just that, or else 'nodes a1 and a2'."""
    number = int(mask.sum())
    if not number:
        return "no node"
    zones = nodes.zones
    inside = zones.per_domain(mask) > 0
    if as_zones and np.array_equal(inside[zones.codes], mask):
        names = [zones.names[code] for code in np.flatnonzero(inside)]
        noun = "zones" if len(names) > 1 else "zone"
        return f"{noun} {listed(names)}"
    if number > 3:
        return f"{counted(number, 'node')} ({', '.join(nodes.named(mask, 2))}, ...)"
    noun = "nodes" if number > 1 else "node"
    return f"{noun} {listed(nodes.named(mask))}"


def describe_location(nodes: Nodes, mask: Mask, as_zones: bool = True) -> str:
    """Such as 'in zone a' or 'on node a1'."""
    place = describe_nodes(nodes, mask, as_zones)
    preposition = "in" if place.startswith("zone") else "on"
    return f"{preposition} {place}"


def describe_reach(nodes: Nodes, reach: Reach) -> str:
    """Such as 'only in zone a' or 'only on node a1'."""
    if reach.nodes.all():
        return "on every node"
    if not reach.nodes.any():
        return "on no present node"
    return f"only {describe_location(nodes, reach.nodes, as_zones=not reach.volume.on_a_node_disk)}"
