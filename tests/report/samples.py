"""Reports of every kind, made without a planner."""

import io
from collections import Counter
from datetime import UTC, datetime, timedelta

from resettle.model.pod_moves import PodMove, PodMoveSpec, PodMoveStatus
from resettle.report.formats import render
from resettle.report.value import (
    Advice,
    Blocked,
    Damage,
    Load,
    Move,
    NodeView,
    Obstacle,
    Outcome,
    Remedy,
    Report,
    Run,
    Skew,
    Summary,
)

NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
SNIPPET = "topologySpreadConstraints:\n- maxSkew: 1\n  topologyKey: topology.kubernetes.io/zone\n"


def move(pod="web-1", **given):
    usual = {"namespace": "shop", "workload": "Deployment/web", "source": "a1", "to": "b1"}
    usual |= {"strategy": "topologySpread", "message": "Zone a has 3 pods and zone b none."}
    return Move(pod=pod, **usual | given)


def blocked(pod="postgres-1", **given):
    usual = {"namespace": "db", "workload": "StatefulSet/postgres", "node": "a1", "strategy": "nodeAffinity"}
    usual |= {"reason": "PinnedByVolume", "violation": "Node a1 lacks tier=db."}
    return Blocked(pod=pod, **usual | {"message": f"db/{pod} stays on a1: its volume is in zone a."} | given)


def pod_move(pod="web-1", replacement="web-2", minute=0, namespace="shop", status=None, **given):
    """It began that many minutes after NOW, and went well unless it is given a status."""
    began = NOW + timedelta(minutes=minute)
    spec = {"pod_uid": pod, "workload": "Deployment/web", "policy": "nightly", "run": f"run-{minute}", "source": "a1"}
    spec |= {"strategy": "nodeTaints", "violation": "a1 is tainted", "method": "Evict", "expected_node": "b1"}
    spec |= {"started_at": began, "keep_until": began + timedelta(days=14)}
    done = {"phase": "Done", "outcome": "Ready", "replacement": replacement, "node": "b1"}
    return PodMove(
        namespace=namespace,
        name=f"{pod}-{minute}",
        spec=PodMoveSpec(pod=pod, **spec | given),
        status=PodMoveStatus(**status or done),
    )


def advice(**given):
    usual = {"code": "NoSpread", "object": "shop/Deployment/cart", "message": "All 3 replicas run in zone a."}
    return Advice(**usual | {"fix": "Add this to the pod template:", "snippet": SNIPPET} | given)


def node(name, zone, before=3, after=3, **given):
    loads = {side: Load(pods=n, cpu=n * 10, memory=n * 5) for side, n in (("before", before), ("after", after))}
    return NodeView(name=name, zone=zone, **{"ready": True, "cordoned": False, "taints": []} | loads | given)


def skew(**given):
    usual = {"namespace": "shop", "workload": "Deployment/web", "topology_key": "topology.kubernetes.io/zone"}
    return Skew(**usual | {"max_skew": 1, "before": 3, "after": 1, "domains": {"a": (3, 2), "b": (0, 1)}} | given)


def run(result="Completed", message="", **given):
    return Run(result=result, message=message, started_at=NOW, finished_at=NOW + timedelta(seconds=95), **given)


def report(moves=(), blocked=(), advice=(), **given):
    summary = Summary(
        violations=len(moves) + len(blocked), moves=len(moves), blocked=len(blocked), advice=len(advice), nodes=2,
        pods=6, by_strategy=dict(Counter(entry.strategy for entry in [*moves, *blocked])),
        by_reason=dict(Counter(pod.reason for pod in blocked)),
    )  # fmt: skip
    usual = {"policy": "nightly", "dry_run": "run" not in given, "taken_at": NOW, "summary": summary}
    return Report(moves=list(moves), blocked=list(blocked), advice=list(advice), **usual | given)


def dry_run():
    moves = [move(), move("web-2", alternatives=["b2"])]
    moves.append(move("mail-1", workload="Deployment/mail", strategy="nodeTaints", message="Tainted.", downtime=True))
    nodes = [node("a1", "a", 6, 3), node("b1", "b", 0, 3)]
    pinned = [blocked(), blocked("postgres-2")]
    return report(moves, pinned, [advice()], notes=["The dump has no budgets."], nodes=nodes, skew=[skew()])


def live_run():
    outcomes = [
        Outcome(result="Ready", message="Ready.", landed="b1", as_predicted=True, helped=True),
        Outcome(result="Ready", message="It came back.", landed="a1", as_predicted=False, helped=False),
        Outcome(result="Unschedulable", message="No node has room for web-9."),
    ]
    moves = [move(f"web-{number}", outcome=outcome) for number, outcome in enumerate(outcomes, 1)]
    nodes = [node("a1", "a", 6, 4), node("b1", "b", 0, 1)]
    ending = run("Halted", "A replacement could not be placed.", evictions={"evicted": 3, "refused": 1})
    return report(moves, [blocked()], run=ending, nodes=nodes)


def drain():
    nodes = [node("a1", "a", 2, 1), node("b1", "b", 0, 1)]
    return report([move(strategy="drain")], [blocked(strategy="drain")], drained=["a1"], nodes=nodes)


def large(nodes=1000, workloads=500):
    """Six moves and one blocked pod for each workload. The last move, blocked pod and advice are each a rare kind."""
    moves = [
        move(f"app{w}-{r}", workload=f"Deployment/app{w}", source=f"n{w % nodes}", to=f"n{(w + r + 1) % nodes}")
        for w in range(workloads)
        for r in range(6)
    ]
    moves.append(move("rare-1", workload="Deployment/rare", strategy="nodeTaints"))
    stay = [blocked(f"db{w}-0", workload=f"StatefulSet/db{w}", node=f"n{w % nodes}") for w in range(workloads)]
    stay.append(blocked("queue-0", workload="StatefulSet/queue", reason="DisruptionBudget"))
    causes = [advice(object=f"shop/Deployment/app{w}") for w in range(workloads)]
    causes.append(advice(code="MissingRequests", object="shop/Deployment/bare", snippet=None))
    return report(moves, stay, causes, nodes=[node(f"n{n}", "abc"[n % 3], n % 10, n % 9) for n in range(nodes)])


def saying(text):
    """A live run with this text in every field that a cluster or a user can fill."""
    names = {"namespace": text, "workload": text}
    outcome = Outcome(result="NotReady", message=text, replacement=text, landed=text, as_predicted=False)
    costs = {"downtime": True, "discards": [text]}
    further = [Obstacle(reason="Protected", message=text)]
    snippet = f"key: {text}\n"
    return report(
        [move(text, source=text, to=text, message=text, alternatives=[text], outcome=outcome, **costs, **names)],
        [blocked(text, node=text, violation=text, message=text, further_obstacles=further, **names)],
        [advice(object=text, message=text, fix=text, snippet=snippet), advice(object=text, message=text, snippet=None)],
        remedies=[Remedy(reason="Protected", message=text, pods=1, freed=1, workloads=[text], snippet=snippet)],
        policy=text, notes=[text], run=run("Halted", text), nodes=[node(text, text, taints=[text])],
        skew=[skew(topology_key=text, domains={text: (1, 2)}, **names)],
        damage=[Damage(pod=text, replacement=text, policy=text, since=NOW, message=text, **names)],
    )  # fmt: skip


class Terminal(io.StringIO):
    def isatty(self):
        return True


def rendered(value, format):
    stream = io.StringIO()
    render(value, format, stream)
    return stream.getvalue()
