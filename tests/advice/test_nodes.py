from datetime import timedelta

import pytest

from tests.advice.advice_for import THREE_ZONES, found, one
from tests.support.objects import timestamp
from tests.support.snapshots import NOW

SINCE = timestamp(NOW - timedelta(minutes=20))
LOST = {"node": {"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": SINCE}]}}}
DB = {"at": ["a1", "b1"], "volume": "zone"}


@pytest.mark.parametrize("metadata", [{}, {"deletionTimestamp": SINCE}], ids=["running", "terminating"])
def test_stuck_on_a_lost_node(metadata):
    finding = one("StuckOnLostNode", {"db": DB | {"pods": {1: {"metadata": metadata}}}}, THREE_ZONES | {"b1": LOST})
    assert finding.object == "default/StatefulSet/db"
    assert finding.message.startswith("db-1 is on b1 (unreachable for 20m).")
    assert finding.fix.startswith("Do not force-delete")
    assert finding.fix.index("powered off") < finding.fix.index("kubectl taint node b1 node.kubernetes.io/out-of-s")


@pytest.mark.parametrize(
    ("workload", "node"),
    [
        ({"at": ["a1", "b1"]}, LOST),
        (DB, {"ready": False}),
        (DB, LOST | {"taints": ["node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"]}),
    ],
    ids=["a Deployment", "the kubelet still answers", "marked out of service"],
)
def test_not_stuck_on_a_lost_node(workload, node):
    assert found("StuckOnLostNode", {"db": workload}, THREE_ZONES | {"b1": node}) == []


BUSY = {"web": {"at": ["a1", "a2", "c1"], "cpu": 2}}


@pytest.mark.parametrize(("reach", "place"), [("node", "on node b1"), ("zone", "in zone b")])
@pytest.mark.parametrize(
    ("node", "others", "state"),
    [
        ({"cordoned": True}, {}, "is cordoned"),
        ({"taints": ["retiring:NoSchedule"]}, {}, "has the taint retiring:NoSchedule"),
        ({}, BUSY, "is nearly empty (5% requested)"),
    ],
)
def test_node_held_by_volume(node, others, state, reach, place):
    finding = one(
        "NodeHeldByVolume", {"db": {"at": ["b1", "b1"], "volume": reach}} | others, THREE_ZONES | {"b1": node}
    )
    assert finding.object == "Node/b1"
    assert finding.message == (
        f"It {state}, but no other node can take default/db-0: its claim data-db-0 is bound to default-data-db-0, "
        f"which exists only {place}. Likewise default/db-1."
    )


LOCAL = {"at": ["b1"], "volume": "node"}


@pytest.mark.parametrize(
    ("workloads", "nodes"),
    [
        ({"db": {"at": ["a1"], "volume": "zone"}}, {"a1": {"cordoned": True}}),
        ({"db": LOCAL | {"spec": {"tolerations": [{"key": "db"}]}}}, {"b1": {"taints": ["db:NoSchedule"]}}),
        ({"db": LOCAL}, {}),
        ({"db": LOCAL | {"cpu": 1}} | BUSY, {}),
        ({"db": DB | {"spread": [{"over": "zone"}]}} | BUSY, {}),
    ],
    ids=["the disk can follow", "a dedicated node", "an idle cluster", "in use", "it keeps a zone on purpose"],
)  # fmt: skip
def test_node_not_held(workloads, nodes):
    assert found("NodeHeldByVolume", workloads, THREE_ZONES | nodes) == []
