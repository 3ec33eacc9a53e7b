import pytest

from tests.support.objects import item
from tests.support.offline_plans import PAIR, TAINTED, planned

WEB = {"at": ["a1", "a2"]}
MOVES, STAYS = {"web-0": "a2"}, {"web-0": "Protected"}
EVICT = "descheduler.alpha.kubernetes.io/evict"
SCRATCH = {"volumes": [{"name": "work", "emptyDir": {}}]}
HIGH = item("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)


@pytest.mark.parametrize(
    ("web", "words", "lifted_by"),
    [
        ({"kind": "Job"}, "Job web, may not replace it", {"allowOwnerKinds": ["Job"]}),
        ({"kind": "Cluster"}, "Cluster web, may not replace it", {"allowOwnerKinds": ["*"]}),
        ({"spec": {"priorityClassName": "system-node-critical"}}, "system-critical", {"systemCritical": False}),
        ({"age": 299}, "4m59s old", {"minPodAge": "1m"}),
        ({"spec": SCRATCH}, "emptyDir volume work", {"disposableVolumes": ["work"]}),
        ({"spec": {"volumes": [{"name": "logs", "hostPath": {"path": "/x"}}]}}, "hostPath", {"localStorage": "None"}),
    ],
)
def test_a_default_protection_holds_until_the_policy_or_the_pod_lifts_it(web, words, lifted_by):
    plan = planned(PAIR, {"web": WEB | web}, defaults=True)
    assert plan == STAYS
    assert words in plan.why["web-0"]
    assert planned(PAIR, {"web": WEB | web}, defaults=True, protect=lifted_by) == MOVES
    assert planned(PAIR, {"web": WEB | web | {"annotations": {EVICT: ""}}}, defaults=True) == MOVES


@pytest.mark.parametrize(
    ("web", "protect"),
    [
        ({"volume": "zone"}, {"claims": True}),
        ({}, {"withoutBudget": True}),
        ({}, {"minReplicas": 3}),
        ({"spec": {"priorityClassName": "high"}}, {"priorityThreshold": {"value": 1000}}),
        ({"spec": {"priorityClassName": "high"}}, {"priorityThreshold": {"className": "high"}}),
        ({}, {"priorityThreshold": {"className": "missing"}}),
        ({"pod": {"spec": SCRATCH}}, {"localStorage": "Any"}),
    ],
)
def test_a_policy_can_protect_more(web, protect):
    assert planned(PAIR, {"web": WEB | web}, objects=[HIGH]) == MOVES
    assert planned(PAIR, {"web": WEB | web}, objects=[HIGH], protect=protect) == STAYS


def test_a_storage_class_can_be_protected():
    claim = item("v1", "PersistentVolumeClaim", "data", spec={"storageClassName": "gold", "volumeName": "pv"})
    objects = [claim | {"status": {"phase": "Bound"}}, item("v1", "PersistentVolume", "pv")]
    web = {"at": ["a1"], "spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}
    assert planned(PAIR, {"web": web}, objects=objects, protect={"storageClasses": ["gold"]}) == STAYS
    assert planned(PAIR, {"web": web}, objects=objects, protect={"storageClasses": ["iron"]}) == MOVES


def test_the_autoscalers_annotation_names_disposable_volumes():
    key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
    assert planned(PAIR, {"web": WEB | {"spec": SCRATCH, "annotations": {key: "cache, work"}}}) == MOVES
    assert planned(PAIR, {"web": WEB | {"spec": SCRATCH, "annotations": {key: "cache"}}}) == STAYS


@pytest.mark.parametrize(
    "annotation",
    [
        {"resettle.dev/evict": "false"},
        {"resettle.dev/evict": "no"},
        {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
        {"karpenter.sh/do-not-disrupt": "true"},
        {"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""},
        {EVICT: "false"},
    ],
)
def test_an_opt_out_beats_an_opt_in(annotation):
    assert planned(PAIR, {"web": WEB | {"annotations": {EVICT: "true"} | annotation}}) == STAYS


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"])
@pytest.mark.parametrize("where", ["annotations", "labels"])
def test_an_owner_can_opt_out(kind, where):
    web = WEB | {"kind": kind, "annotations": {EVICT: "true"}}
    web["owner"] = {"metadata": {where: {"resettle.dev/evict": "false"}}}
    plan = planned(PAIR, {"web": web})
    assert plan.why == {"web-0": f"default/web-0 stays on a1: its {kind} web opts out with resettle.dev/evict."}


def test_a_static_pod_breaks_no_rule():
    static = {"at": ["a1"], "kind": "Pod", "annotations": {"kubernetes.io/config.mirror": "x"}}
    assert planned({"a1": {"taints": ["node-role.kubernetes.io/control-plane:NoSchedule"]}}, {"etcd": static}) == {}


def test_a_namespace_can_opt_out():
    namespace = item("v1", "Namespace", "default")
    namespace["metadata"]["annotations"] = {"resettle.dev/evict": "false"}
    plan = planned(PAIR, {"web": WEB}, objects=[namespace])
    assert plan.why == {"web-0": "default/web-0 stays on a1: its Namespace default opts out with resettle.dev/evict."}


@pytest.mark.parametrize(
    "web",
    [
        {"kind": "Pod"},
        {
            "kind": "ReplicaSet",
            "pod": {"metadata": {"ownerReferences": [{"kind": "ReplicaSet", "name": "gone", "controller": True}]}},
        },
        {"owner": {"metadata": {"deletionTimestamp": "2026-03-02T11:00:00Z"}}},
        {"spec": {"priorityClassName": "deleted"}},
        {"spec": {"runtimeClassName": "deleted"}},
        {"kind": "Job", "owner": {"spec": {"backoffLimit": 0}}},
    ],
)
def test_nothing_lifts_the_protection_of_a_pod_that_may_not_come_back(web):
    given = WEB | web | {"annotations": {EVICT: "true"}}
    assert planned(PAIR, {"web": given}, protect={"allowOwnerKinds": ["*"]}) == STAYS


def test_resettle_s_own_pod_moves_only_for_a_hard_rule():
    own = {"web": WEB | {"labels": {"app.kubernetes.io/name": "resettle"}, "annotations": {EVICT: "true"}}}
    assert planned(PAIR, own) == {"web-0": "a2"}
    soft = {"a1": {"taints": ["retiring:PreferNoSchedule"]}, "a2": {}, "a3": {}}
    assert planned(soft, own, {"nodeTaints": {"preferNoSchedule": True}}) == STAYS


def test_an_operators_kind_is_not_mistaken_for_the_built_in_one_of_that_name():
    owner = {"apiVersion": "apps.kruise.io/v1", "kind": "StatefulSet", "name": "web", "controller": True}
    assert planned(PAIR, {"web": WEB | {"pod": {"metadata": {"ownerReferences": [owner]}}}}) == STAYS


def test_a_jobs_evictions_stay_within_its_backoff_limit():
    job = {"at": ["a1", "a1", "a1"], "kind": "Job", "owner": {"spec": {"backoffLimit": 2}}}
    plan = planned(PAIR, {"job": job}, protect={"allowOwnerKinds": ["Job"]})
    assert plan == {"job-0": "a2", "job-1": "a2", "job-2": "Protected"}


@pytest.mark.parametrize(("hard", "fate"), [("200m", "a2"), ("150m", "Protected")])
def test_a_quota_must_have_room_once_the_original_is_gone(hard, fate):
    quota = item(
        "v1", "ResourceQuota", "team", status={"hard": {"requests.cpu": hard}, "used": {"requests.cpu": "200m"}}
    )
    assert planned(PAIR, {"web": WEB}, objects=[quota]) == {"web-0": fate}


def test_a_pod_on_a_lost_node_stays():
    assert planned({"a1": TAINTED | {"ready": False}, "a2": {}}, {"web": WEB}) == STAYS


def test_a_terminating_pod_is_no_violation():
    leaving = {"pod": {"metadata": {"deletionTimestamp": "2026-03-02T12:00:30Z"}}}
    assert planned(PAIR, {"web": WEB | leaving}) == {}


def test_an_only_replica_moves_for_a_hard_rule_alone_and_is_marked_as_downtime():
    hard = planned(PAIR, {"solo": {"at": ["a1"]}, "web": WEB})
    assert {move.pod: move.downtime for move in hard.report.moves} == {"solo-0": True, "web-0": False}

    nodes, solo = {"a1": {}, "a2": {"labels": {"spot": "y"}}}, {"solo": {"at": ["a1"], "prefers": {"spot": "y"}}}
    soft = {"nodeAffinity": {"preferred": True}}
    assert planned(nodes, solo, soft) == {"solo-0": "Protected"}
    assert planned(nodes, solo, soft, protect={"onlyReplica": False}) == {"solo-0": "a2"}


FORGIVES = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
FAILS = {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}


@pytest.mark.parametrize(
    ("rules", "limit", "fate"),
    [([FORGIVES, FAILS], 0, "a2"), ([FAILS, FORGIVES], 6, "Protected"), ([], 0, "Protected")],
)
def test_a_jobs_pod_failure_policy_is_read_in_order(rules, limit, fate):
    job = {
        "at": ["a1"],
        "kind": "Job",
        "owner": {"spec": {"backoffLimit": limit, "podFailurePolicy": {"rules": rules}}},
    }
    assert planned(PAIR, {"job": job}, protect={"allowOwnerKinds": ["Job"]}) == {"job-0": fate}


def test_limits_that_admission_gave_satisfy_a_quota():
    quota = item("v1", "ResourceQuota", "team", status={"hard": {"limits.cpu": "2"}, "used": {"limits.cpu": "2"}})
    admitted = {"name": "main", "image": "mirror/app", "resources": {"limits": {"cpu": "1"}}}
    assert planned(PAIR, {"web": WEB}, objects=[quota]) == STAYS
    assert planned(PAIR, {"web": WEB | {"pod": {"spec": {"containers": [admitted]}}}}, objects=[quota]) == MOVES
