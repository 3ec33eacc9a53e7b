"""NoSpread: replicas that share a node or a zone because nothing asks them not to."""

import json
import re
from collections.abc import Iterator

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.advice.volume_locations import zones_of
from resettle.model.known_keys import Meaning, On, meanings
from resettle.model.meta import HOSTNAME, LEGACY_ZONE, ZONE
from resettle.model.pods import Pod
from resettle.model.selectors import Selector
from resettle.model.topology_labels import without_topology_labels
from resettle.model.workloads import top_owner
from resettle.scheduler.arrays import Mask

# What every YAML parser reads as this very text.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z][a-z0-9_./-]*", re.IGNORECASE | re.ASCII)


def no_spread(context: AdviceContext) -> Iterator[Finding]:
    zone_of = {node.name: node.zone for node in context.nodes.objects}
    for workload, replicas in context.movable.items():
        pods = [pod for pod in replicas if pod.node in zone_of]
        if len(pods) < 2 or workload.kind == "Job":
            continue
        host = pods[0].node
        zone = zone_of[host]
        if any(zone_of[pod.node] != zone for pod in pods) or _placed_on_purpose(context, pods):
            continue
        possible = _possible_nodes(context, pods)
        other_zones = bool(zone and zones_of(context.nodes, possible) - {zone})
        one_node = all(pod.node == host for pod in pods) and set(context.nodes.named(possible, 2)) - {host}
        if not one_node and not other_zones:
            continue
        selector = _selector(context, pods)
        if selector.requirements:
            zone_key = ZONE if ZONE in context.snapshot.nodes[host].metadata.labels else LEGACY_ZONE
            # Any constraint turns the scheduler's built-in spreading off, so the one over nodes is always given.
            keys = [zone_key, HOSTNAME] if other_zones else [HOSTNAME]
            place = f"on node {host}" if one_node else f"in zone {zone}"
            yield Finding(
                "NoSpread",
                workload.key,
                f"Its {len(pods):,} running replicas are {place}, and no constraint or anti-affinity asks for spread.",
                "Add this to its pod template's spec. It never leaves a pod Pending.",
                len(pods),
                _snippet(keys, selector, per_revision=workload.kind == "Deployment"),
            )


def _placed_on_purpose(context: AdviceContext, pods: list[Pod]) -> bool:
    """Whether some rule asks for spread already, or keeps the pods beside others."""
    by_shape = {pod.shape: pod for pod in pods}
    attracted = any(not term.anti and not term.weight for shape in by_shape for term in shape.terms)
    return attracted or any(map(context.asks_for_spread, by_shape.values()))


def _possible_nodes(context: AdviceContext, pods: list[Pod]) -> Mask:
    """Where a replica could go, as far as node rules and volumes say."""
    nodes = context.nodes
    if not all(pod.claim_volumes for pod in pods):
        return context.eligible(pods[0])
    # Replicas that share a claim which only one node can mount have to stay together.
    exclusive = [{disk.claim.name for disk in context.places.disks(pod) if disk.claim.single_node} for pod in pods]
    if set.intersection(*exclusive):
        return nodes.none
    reach = nodes.none
    for pod in pods:
        reach = reach | context.places.reach(pod)
    return context.eligible(pods[0]) & reach


def _selector(context: AdviceContext, pods: list[Pod]) -> Selector:
    """The workload's own selector or, where the owner is not known, the labels that its pods share."""
    first = pods[0]
    snapshot = context.snapshot
    owner = snapshot.owner(first.namespace, top_owner(snapshot, first)) or snapshot.owner(first.namespace, first.owner)
    if owner:
        selector = owner.selector
    else:
        shared = {key: value for key, value in first.labels.items() if all(p.labels.get(key) == value for p in pods)}
        # A pod that lands in another zone would not have these.
        selector = Selector.of(without_topology_labels(shared))
    # A label of one revision would match no pod after the next rollout.
    lasting = (rule for rule in selector.requirements if Meaning.REVISION not in meanings(On.LABEL, rule.key))
    return Selector(tuple(lasting))


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text)


def _snippet(keys: list[str], selector: Selector, per_revision: bool) -> str:
    """Written by hand, since PyYAML would take a millisecond for each workload."""
    labels = {}
    expressions = []
    for rule in selector.requirements:
        if rule.operator == "In" and len(rule.values) == 1 and rule.key not in labels:
            labels[rule.key] = f"      {_scalar(rule.key)}: {_scalar(rule.values[0])}"
        else:
            values = f", values: [{', '.join(map(_scalar, rule.values))}]" if rule.values else ""
            expressions.append(f"    - {{key: {_scalar(rule.key)}, operator: {rule.operator}{values}}}")
    lines = ["topologySpreadConstraints:"]
    for key in keys:
        lines += [f"- topologyKey: {key}", "  maxSkew: 1", "  whenUnsatisfiable: ScheduleAnyway", "  labelSelector:"]
        if labels:
            lines += ["    matchLabels:", *labels.values()]
        if expressions:
            lines += ["    matchExpressions:", *expressions]
        if per_revision:
            lines.append("  matchLabelKeys: [pod-template-hash]")
    return "\n".join(lines) + "\n"
