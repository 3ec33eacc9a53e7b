import pytest

from tests.support.offline_plans import PAIR, planned

WEB = {"at": ["a1", "a2", "a2"]}
OLD_REVISION = {"metadata": {"labels": {"controller-revision-hash": "old"}}}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        ({"owner": {"metadata": {"generation": 2}}}, "has yet to act on"),
        ({"owner": {"spec": {"replicas": 4}}}, "has 3 pods and wants 4"),
        ({"owner": {"spec": {"replicas": 2}}}, "has 3 pods and wants 2"),
        ({"owner": {"status": {"updatedReplicas": 0}}}, "is in a rollout"),
        ({"kind": "StatefulSet", "pods": {2: OLD_REVISION}}, "is in a rollout"),
        ({"at": ["a1", "a2", "-"]}, "already waits for a node for web-2"),
        ({"unready": [2]}, "already 1 pod short (web-2)"),
        ({"owner": {"spec": {"minReadySeconds": 600}}, "age": 400}, "already 2 pods short"),
    ],
)
def test_an_unsettled_workload_loses_no_pod(web, words):
    plan = planned(PAIR, {"web": WEB | web})
    assert plan == {"web-0": "WorkloadUnsettled"}
    assert words in plan.why["web-0"]


def test_under_on_delete_only_a_pod_of_an_old_revision_stays():
    on_delete = {"spec": {"updateStrategy": {"type": "OnDelete"}}}
    db = {"at": ["a1", "a1"], "kind": "StatefulSet", "owner": on_delete, "pods": {0: OLD_REVISION}}
    plan = planned(PAIR, {"db": db})
    assert plan == {"db-0": "WorkloadUnsettled", "db-1": "a2"}
    assert "another revision" in plan.why["db-0"]


def test_an_unready_pod_moves_first_and_frees_the_others():
    plan = planned(PAIR, {"web": {"at": ["a1", "a1", "a1"], "unready": [2]}})
    assert list(plan.moves) == ["web-2", "web-0", "web-1"]


def test_an_ordered_stateful_set_would_wait_for_a_lower_pod():
    ordered = {"spec": {"podManagementPolicy": "OrderedReady"}}
    db = {"at": ["a2", "a2", "a1"], "kind": "StatefulSet", "unready": [0], "budgets": [{"maxUnavailable": 2}]}
    assert planned(PAIR, {"db": db}) == {"db-2": "a2"}
    assert planned(PAIR, {"db": db | {"owner": ordered}}) == {"db-2": "WorkloadUnsettled"}


def test_the_last_ready_pod_stays_whatever_the_budget_allows():
    web = {"at": ["a1", "a2"], "unready": [1], "budgets": [{"maxUnavailable": "100%"}]}
    assert planned(PAIR, {"web": web}) == {"web-0": "WorkloadUnsettled"}
