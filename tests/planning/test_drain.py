import pytest

from resettle.errors import InputError
from resettle.policy.schema import built_in_policy
from resettle.report.build import what_if_report
from tests.support.offline_plans import Planned
from tests.support.snapshots import snapshot_of

CASE = {
    "nodes": {"a1": {}, "a2": {}, "b1": {}},
    "workloads": {
        "web": {"at": ["a1", "a2"], "unready": [1], "age": 5, "needs": {"zone": "a"}},
        "job": {"at": ["a1"], "kind": "Job", "needs": {"host": "b1"}},
        "agent": {"at": ["a1", "a2", "b1"], "kind": "DaemonSet"},
        "bare": {"at": ["a1"], "kind": "Pod"},
        "db": {"at": ["a1"], "volume": "zone"},
        "ledger": {"at": ["a1"], "budgets": [{"minAvailable": 1}]},
    },
}
STALLING = {"bare-0": "Protected", "ledger-0": "DisruptionBudget"}


def drained(*targets):
    return Planned(what_if_report(snapshot_of(CASE), built_in_policy(), list(targets)))


def test_one_node():
    plan = drained("a1")
    assert plan == STALLING | {"web-0": "a2", "db-0": "a2", "job-0": "b1"}
    assert plan.report.drained == ["a1"]


def test_a_whole_zone():
    plan = drained("topology.kubernetes.io/zone=a")
    assert plan == STALLING | {"web-0": "NoNodeFits", "web-1": "NoNodeFits", "db-0": "PinnedByVolume", "job-0": "b1"}
    assert plan.report.drained == ["a1", "a2"]


@pytest.mark.parametrize(
    ("target", "words"), [("a11", "Did you mean a1?"), ("", "no node"), ("a=(", "not a label selector")]
)
def test_a_target_that_names_no_node_is_an_error(target, words):
    with pytest.raises(InputError, match=words):
        drained(target)
