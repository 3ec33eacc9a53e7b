"""UnevenZones: replicas that the ready policy zone-came-back would spread, and that this policy leaves."""

from collections.abc import Iterator

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.model.meta import ZONE
from resettle.model.pods import Pod
from resettle.model.workloads import workload_of
from resettle.policy.strategies import ReplicaSpread
from resettle.strategies.base import Context
from resettle.strategies.replicas import ReplicaDomains, Replicas
from resettle.strategies.skew import Counts, Domains
from resettle.wording import listed

_FIX = "The preset zone-came-back evens such workloads out. Try it: resettle plan --preset zone-came-back"


def uneven_zones(context: AdviceContext) -> Iterator[Finding]:
    if not context.multi_zone or "replicaSpread" in context.spec.strategies_that_move:
        return
    places = Context(context.scheduler, context.nodes.all)
    replica_domains = ReplicaDomains(places, [ZONE], ReplicaSpread().exclude_owner_kinds)
    (key,) = replica_domains.keys
    everywhere = replica_domains.domains(key, context.nodes.all)
    replicas = context.scheduler.state.part(Replicas)
    told = set()
    for owner, pods in replica_domains.pods.items():
        if everywhere.skew_of(replicas.of[owner]) <= 1:
            continue
        workload = workload_of(context.snapshot, pods[0])
        if workload in context.moved or workload in told or workload not in context.all_pods:
            continue
        max_skew = _max_skew(context, replica_domains, pods[0], key)
        domains = replica_domains.domains(key, replica_domains.usable_by(owner))
        if max_skew is None or domains.skew_of(replicas.of[owner]) <= max_skew:
            continue
        counts = domains.count(replicas.of[owner].array())
        if any(_could_move(places, pod, domains, counts, max_skew) for pod in pods):
            told.add(workload)
            by_zone = listed((f"{number} in {zone}" for zone, number in domains.by_name(counts).items()), 6)
            yield Finding(
                "UnevenZones", workload.key, f"Its replicas are uneven over zones: {by_zone}.", _FIX, len(pods)
            )


def _max_skew(context: AdviceContext, replica_domains: ReplicaDomains, pod: Pod, key: str) -> int | None:
    """None if the workload has a rule for zones that the preset would not enforce, or that this policy does."""
    if key not in replica_domains.keys_with_own_rule(pod):
        return 1
    settings = (profile.strategies.topology_spread for profile in context.spec.all_profiles)
    if any(each and each.soft and each.starts_moves for each in settings):
        return None
    return next((each.max_skew for each in pod.shape.spread if each.topology_key == key and not each.hard), None)


def _could_move(places: Context, pod: Pod, domains: Domains, counts: Counts, max_skew: int) -> bool:
    if pod.key not in places.state.pods:
        return False
    here = domains.around(counts, places.state.position(pod))
    emptier = here - counts.by_code[domains.topology.codes] > max_skew
    return bool((emptier & domains.members & places.usable(pod)).any())
