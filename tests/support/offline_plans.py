"""Plans a case (see objects.py) with no control plane."""

import json

from resettle.model.snapshot import DEFAULT_VERSION
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.policy.loading import load_policies
from resettle.policy.schema import Policy, PolicySpec
from resettle.report.build import plan_report
from tests.support import objects
from tests.support.snapshots import snapshot_of

TAINTED = {"taints": ["retiring:NoSchedule"]}
# One node to leave, and one to go to.
PAIR = {"a1": TAINTED, "a2": {}}

# With this, one pod can stand for a workload in a test of a soft rule.
ONLY_REPLICAS_MOVE = {"onlyReplica": False}
# The default, which a case has only with `defaults`.
MIN_POD_AGE = {"minPodAge": "5m"}


def policy_of(case):
    (policy,) = load_policies(json.dumps(objects.policy(case)).encode(), "policy.json")
    return policy


def simulation_of(case):
    return Simulation(snapshot_of(case), policy_of(case).spec)


def plan_of(case):
    """The planner's own value, where `planned` gives the report."""
    return make_plan(simulation_of(case))


class Planned:
    def __init__(self, report):
        self.report = report
        self.moves = {move.pod: move.to for move in report.moves}
        self.stays = {entry.pod: entry.reason for entry in report.blocked}
        self.why = {entry.pod: entry.message for entry in report.blocked}
        self.strategies = {entry.pod: entry.strategy for entry in [*report.moves, *report.blocked]}

    def __eq__(self, other):
        """Equal to one map of every misplaced pod to its destination, or to the reason that it stays."""
        return self.moves | self.stays == other

    def __repr__(self):
        return repr(self.moves | {pod: f"{reason}: {self.why[pod]}" for pod, reason in self.stays.items()})


def planned(
    nodes, workloads, strategies=None, objects=(), history=None, version=DEFAULT_VERSION, defaults=False, **spec
):
    """The strategy is nodeTaints unless set. `spec` is the rest of the policy."""
    policy = {"strategies": strategies or {"nodeTaints": {}}, **spec}
    case = {"nodes": nodes, "workloads": workloads, "objects": list(objects), "policy": policy, "version": version}
    case["defaults"] = defaults
    return Planned(plan_report(snapshot_of(case), policy_of(case), history))


def term(app, over="host", **more):
    return {"topologyKey": objects.KEYS[over], "labelSelector": {"matchLabels": {"app": app}}, **more}


def affinity(kind, *terms, weight=None):
    """A part of a pod spec. `kind` is podAffinity or podAntiAffinity."""
    if weight is None:
        return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}}}
    weighted = [{"weight": weight, "podAffinityTerm": each} for each in terms]
    return {"affinity": {kind: {"preferredDuringSchedulingIgnoredDuringExecution": weighted}}}


def requesting(cpu):
    return {"resources": {"requests": {"cpu": cpu, "memory": "64Mi"}}}


def containers(**cpu_by_name):
    """A patch for a pod, with these containers in place of its own."""
    image = "example.invalid/app:1"
    return {"spec": {"containers": [{"name": n, "image": image, **requesting(cpu)} for n, cpu in cpu_by_name.items()]}}


def hard_rules():
    """A policy with the default settings of each strategy that enforces a hard rule."""
    names = ("topologySpread", "nodeAffinity", "podAffinity", "podAntiAffinity", "nodeTaints")
    return Policy("hard-rules", PolicySpec.model_validate({"strategies": {name: {} for name in names}}))
