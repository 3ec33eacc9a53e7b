"""Random scheduler configurations."""

from tests.agreement.generator.nodes import GPU, HUGE_PAGES, ZONES
from tests.agreement.generator.rules import REQUIRED, TOPOLOGY_KEYS
from tests.support.objects import ZONE

HEADER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
_SCORES = (
    "TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity", "NodeResourcesFit",
    "NodeResourcesBalancedAllocation", "ImageLocality",
)  # fmt: skip
_STRATEGIES = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
NAMES = ("default-scheduler", *(strategy.lower() for strategy in _STRATEGIES))


def _resources(dice, heaviest):
    names = ["cpu", "memory"] if dice.chance(0.7) else [dice.pick("cpu", "memory")]
    names += [name for name in (GPU, HUGE_PAGES, "ephemeral-storage") if dice.chance(0.4)]
    return [{"name": name, "weight": dice.randint(1, heaviest)} for name in names]


def _shape(dice):
    points = sorted(dice.sample(range(0, 101, 5), dice.randint(2, 4)))
    return [{"utilization": point, "score": dice.randint(0, 10)} for point in points]


def _fit(dice, strategy):
    scoring = {"type": strategy, "resources": _resources(dice, 5)}
    if strategy == "RequestedToCapacityRatio":
        scoring["requestedToCapacityRatio"] = {"shape": _shape(dice)}
    return {"scoringStrategy": scoring}


def _spread(dice):
    constraints = [
        {"topologyKey": key, "maxSkew": dice.randint(1, 3)}
        | {"whenUnsatisfiable": dice.pick("DoNotSchedule", "ScheduleAnyway")}
        | dice.fields(nodeAffinityPolicy=(0.3, "Ignore"), nodeTaintsPolicy=(0.3, "Honor"))
        for key in dice.sample(TOPOLOGY_KEYS, dice.pick(0, 1, 2, 2))
    ]
    return {"defaultingType": "List", "defaultConstraints": constraints}


def _profile(dice, strategy):
    zones = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": dice.sample(ZONES, 2)}]}
    affinity = {"hardPodAffinityWeight": dice.pick(0, 10, 100), "ignorePreferredTermsOfExistingPods": dice.chance(0.5)}
    arguments = dice.fields(
        NodeResourcesFit=(1, _fit(dice, strategy)),
        NodeResourcesBalancedAllocation=(0.5, {"resources": _resources(dice, 1)}),
        PodTopologySpread=(0.6, _spread(dice)),
        InterPodAffinity=(0.6, affinity),
        NodeAffinity=(0.2, {"addedAffinity": {REQUIRED: {"nodeSelectorTerms": [zones]}}}),
    )
    off, *weighted = dice.sample(_SCORES, 4)
    plugins = {"enabled": [{"name": name, "weight": dice.randint(1, 9)} for name in weighted]}
    return {
        "schedulerName": strategy.lower(),
        "percentageOfNodesToScore": dice.pick(0, 10, 40),
        "plugins": {"score": plugins | dice.fields(disabled=(0.3, [{"name": off}]))},
        "pluginConfig": [{"name": name, "args": args} for name, args in arguments.items()],
    }


def configuration(dice, scores_capacity):
    """The default profile, and one for each way of scoring resources."""
    # Only the default profile places pods with unbound claims.
    default = {"schedulerName": NAMES[0]}
    others = [_profile(dice, strategy) for strategy in _STRATEGIES]
    if scores_capacity and dice.chance(0.4):
        default["pluginConfig"] = [{"name": "VolumeBinding", "args": {"shape": _shape(dice)}}]
        default["plugins"] = {"multiPoint": {"enabled": [{"name": "VolumeBinding", "weight": dice.randint(1, 9)}]}}
    return HEADER | {"profiles": [default, *others]}
