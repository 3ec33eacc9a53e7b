"""A random pod's rules: node affinity, tolerations, spread and pod affinity."""

from tests.agreement.generator import nodes
from tests.support.objects import HOST, ZONE

NAMESPACES = {"shop": {"stage": "live"}, "mail": {"stage": "live"}, "lab": {"stage": "trial"}}
APPS = ("web", "api", "db", "cache", "queue", "cron", "proxy", "auth")
TIERS = ("front", "back")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
TOPOLOGY_KEYS = (ZONE, HOST, "rack")


def _selector(dice, app, own):
    """`own` is the chance that it selects the pod's own app."""
    if dice.chance(own):
        return {"labelSelector": {"matchLabels": {"app": app}}}
    expressions = [
        {"key": "app", "operator": "In", "values": dice.some(APPS, 3)},
        {"key": "tier", "operator": dice.pick("In", "NotIn"), "values": [dice.choice(TIERS)]},
        {"key": "tier", "operator": dice.pick("Exists", "DoesNotExist")},
    ]
    roll = dice.random()
    if roll < 0.15:
        return {"labelSelector": {}} if roll < 0.1 else {}
    return {"labelSelector": {"matchExpressions": expressions[:1] if roll < 0.6 else dice.some(expressions)}}


def _spread(dice, app):
    pairs = [(key, when) for key in TOPOLOGY_KEYS for when in ("DoNotSchedule", "ScheduleAnyway")]
    for key, when in dice.some(pairs, 3):
        constraint = {"topologyKey": key, "whenUnsatisfiable": when, "maxSkew": dice.pick(1, 1, 2, 4)}
        constraint |= _selector(dice, app, 0.65)
        yield constraint | dice.fields(
            minDomains=(0.3 if when == "DoNotSchedule" else 0, dice.pick(2, 4, 6)),
            nodeAffinityPolicy=(0.5, dice.pick("Honor", "Ignore", "Ignore")),
            nodeTaintsPolicy=(0.5, dice.pick("Honor", "Honor", "Ignore")),
            matchLabelKeys=(0.3 if "labelSelector" in constraint else 0, dice.some(["revision", "absent"])),
        )


def _term(dice, app, keys, own):
    term = {"topologyKey": dice.choice(keys)} | _selector(dice, app, own)
    by_label = dice.pick({}, {"matchLabels": {"stage": dice.pick("live", "trial")}})
    term |= dice.fields(namespaces=(0.25, dice.some(NAMESPACES)), namespaceSelector=(0.25, by_label))
    if "labelSelector" in term and dice.chance(0.25):
        term[dice.pick("matchLabelKeys", "mismatchLabelKeys")] = ["revision"]
    return term


def _pod_affinity(dice, app, required_keys, own):
    def preferred():
        return {"weight": dice.randint(1, 100), "podAffinityTerm": _term(dice, app, TOPOLOGY_KEYS, 0.4)}

    required = dice.several(lambda: _term(dice, app, required_keys, own))
    return dice.fields(**{REQUIRED: (0.13, required), PREFERRED: (0.15, dice.several(preferred, 3))})


def _node_affinity(dice, names):
    def preferred():
        return {"weight": dice.randint(1, 100), "preference": nodes.selector_term(dice, names)}

    required = {"nodeSelectorTerms": dice.several(lambda: nodes.selector_term(dice, names))}
    return dice.fields(**{REQUIRED: (0.22, required), PREFERRED: (0.35, dice.several(preferred, 4))})


def rules(dice, app, node_names):
    """Fields of a pod's spec."""
    affinity = {
        "nodeAffinity": _node_affinity(dice, node_names),
        "podAffinity": _pod_affinity(dice, app, (ZONE, ZONE, "rack", HOST), 0.6),
        "podAntiAffinity": _pod_affinity(dice, app, (HOST, HOST, HOST, "rack", ZONE), 0.75),
    }
    return {"affinity": affinity} | dice.fields(
        nodeSelector=(0.1, {"disk": dice.choice(nodes.LABELS["disk"])}),
        tolerations=(0.5, dice.several(lambda: nodes.toleration(dice), 4)),
        topologySpreadConstraints=(0.4, list(_spread(dice, app))),
    )
