"""Checks how replicas are spread over zones and nodes: NoSpread and UnevenZones."""

import json
import re
from collections.abc import Iterator

from resettle.advice.context import AdviceContext, Finding, zones_of
from resettle.model.known_keys import Meaning, On, meanings
from resettle.model.meta import HOSTNAME, LEGACY_ZONE, ZONE
from resettle.model.pods import Pod
from resettle.model.selectors import Selector
from resettle.model.topology_labels import without_topology_labels
from resettle.model.workloads import top_owner, workload_of
from resettle.policy.strategies import ReplicaSpread
from resettle.scheduler.arrays import Mask
from resettle.strategies.base import Context
from resettle.strategies.replicas import ReplicaDomains, Replicas
from resettle.strategies.skew import Counts
from resettle.wording import listed

# What every YAML parser reads as this very text.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z][a-z0-9_./-]*", re.IGNORECASE | re.ASCII)

_TRY_THE_PRESET = "The preset zone-came-back evens such workloads out. Try it: resettle plan --preset zone-came-back"


def no_spread(context: AdviceContext) -> Iterator[Finding]:
    """Find replicas that share a node or a zone because nothing asks them not to."""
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
    """Return whether some rule asks for spread already, or keeps the pods beside others."""
    by_shape = {pod.shape: pod for pod in pods}
    attracted = any(not term.anti and not term.weight for shape in by_shape for term in shape.terms)
    return attracted or any(map(context.asks_for_spread, by_shape.values()))


def _possible_nodes(context: AdviceContext, pods: list[Pod]) -> Mask:
    """Return where a replica could go, as far as node rules and volumes say."""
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
    """Return the workload's own selector or, where the owner is not known, the labels that its pods share."""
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
    """Write the constraints by hand, since PyYAML would take a millisecond for each workload."""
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


def uneven_zones(context: AdviceContext) -> Iterator[Finding]:
    """Find replicas that the preset zone-came-back would spread, and that this policy leaves."""
    if not context.multi_zone or "replicaSpread" in context.spec.strategies_that_move:
        return
    places = Context(context.scheduler, context.nodes.all)
    replica_domains = ReplicaDomains(places, [ZONE], ReplicaSpread().exclude_owner_kinds)
    (key,) = replica_domains.keys
    everywhere = replica_domains.domains(key, context.nodes.all)
    replicas = context.scheduler.state.part(Replicas)
    told = set()
    for owner, pods in replica_domains.pods.items():
        if everywhere.count(replicas.of[owner]).skew <= 1:
            continue
        workload = workload_of(context.snapshot, pods[0])
        if workload in context.moved or workload in told or workload not in context.all_pods:
            continue
        max_skew = _max_skew(context, replica_domains, pods[0], key)
        counts = replica_domains.domains(key, replica_domains.usable_by(owner)).count(replicas.of[owner])
        if max_skew is None or counts.skew <= max_skew:
            continue
        if any(_could_move(places, pod, counts, max_skew) for pod in pods):
            told.add(workload)
            by_zone = listed((f"{number} in {zone}" for zone, number in counts.by_name().items()), 6)
            yield Finding(
                "UnevenZones",
                workload.key,
                f"Its replicas are uneven over zones: {by_zone}.",
                _TRY_THE_PRESET,
                len(pods),
            )


def _max_skew(context: AdviceContext, replica_domains: ReplicaDomains, pod: Pod, key: str) -> int | None:
    """Return None if the workload has a zone rule that the preset would not enforce, or that this policy does."""
    if key not in replica_domains.keys_with_own_rule(pod):
        return 1
    settings = (profile.strategies.topology_spread for profile in context.spec.all_profiles)
    if any(each and each.soft and each.starts_moves for each in settings):
        return None
    return next((each.max_skew for each in pod.shape.spread if each.topology_key == key and not each.hard), None)


def _could_move(places: Context, pod: Pod, counts: Counts, max_skew: int) -> bool:
    if pod.key not in places.state.pods:
        return False
    emptier = counts.around(places.state.position(pod)) - counts.by_node() > max_skew
    return bool((emptier & counts.domains.members & places.usable(pod)).any())
