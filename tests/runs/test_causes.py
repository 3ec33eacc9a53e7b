"""Causes that keep new pods from running, on the real control plane. tests/coordination has those that span runs."""

import json
from datetime import UTC, datetime, timedelta

from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.client.api import Api
from tests.runs.live_runs import Watcher, plan, run, taint_case
from tests.support.objects import item, timestamp
from tests.support.webhooks import denying, webhook
from tests.support.workloads import HASH

# So long that a test would not end if a move had to sit it out.
NEVER = 3600


def test_a_stateful_set_s_error_is_found_in_its_events_and_holds_the_namespace(stage, tmp_path):
    shop = {"namespace": "shop", "kind": "StatefulSet"}
    workloads = {"db": shop | {"at": ["a1", "a2", "a2"]}, "queue": shop | {"at": ["a1"]}, "web": {"at": ["a1", "a2"]}}
    staged = stage(taint_case(workloads) | {"closed": ["shop"]})
    ran = run(staged, timeout=NEVER)
    assert (ran.outcomes, ran.stays) == ({"db-0": "NotReady", "web-0": "Ready"}, {"queue-0": "NamespaceHeld"})
    assert ran.damage["db-0"].startswith("No replacement was made: StatefulSet db cannot create pods: create Pod db-0")
    assert "violates PodSecurity" in plan(staged).why["queue-0"]

    staged.run("snapshot", tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert ["violates PodSecurity" in each["message"] for each in saved["failedCreates"].values()] == [True]


def test_an_event_from_before_the_move_does_not_fail_it(stage):
    staged = stage(taint_case({"db": {"at": ["a1"], "kind": "StatefulSet"}}))
    owner = staged.plane.call("GET", "/apis/apps/v1/namespaces/default/statefulsets/db")["metadata"]
    about = {"kind": "StatefulSet", "namespace": "default", "name": "db", "uid": owner["uid"]}
    now = datetime.now(UTC)
    for name, minutes in (("old", 21), ("older", 22)):
        more = {"reason": "FailedCreate", "lastTimestamp": timestamp(now - timedelta(minutes=minutes))}
        staged.plane.create(item("v1", "Event", name, "default", involvedObject=about, message=name, **more))
    with LiveCluster(Api.connect(staged.kubeconfig), ["Pod"]) as cluster:
        assert (cluster.failed_creates("default", now), cluster.snapshot().failed_creates) == ({}, {})
        assert cluster.failed_creates("default", now - timedelta(hours=1))[owner["uid"]].message == "old"


def test_a_quota_that_has_room_only_once_the_original_is_gone_is_no_failure(stage):
    staged = stage(taint_case({"api": {"at": ["a1", "a2"]}, "web": {"at": ["a1", "a2"]}}), stop_seconds=600)
    quota = staged.plane.create(item("v1", "ResourceQuota", "pods", "default", spec={"hard": {"pods": "4"}}))
    path = "/api/v1/namespaces/default/resourcequotas/pods/status"

    def use(pods):
        staged.plane.call("PATCH", path, {"status": {"hard": quota["spec"]["hard"], "used": {"pods": str(pods)}}})

    class Patient(Watcher):
        """Lets the original go only when the run has had time to see the error twice."""

        errors = 0

        def show(self, progress):
            replica_set = staged.plane.call("GET", f"/apis/apps/v1/namespaces/default/replicasets/api-{HASH}")
            self.errors += bool(replica_set["status"].get("conditions"))
            if self.errors == 20:
                self.errors += 1
                use(2)
                staged.plane.call("DELETE", "/api/v1/namespaces/default/pods/api-0", {"gracePeriodSeconds": 0})

    use(4)
    ran = run(staged, watcher=Patient(), timeout=NEVER)
    assert (ran.outcomes, ran.damage) == ({"api-0": "Ready", "web-0": "Ready"}, {})
    assert ran.watcher.errors > 20


def test_a_webhook_that_migrates_is_asked_for_as_many_pods_as_would_do(stage):
    names = [*"abcdefg", "web"]
    workloads = {name: {"at": ["a1", "b1"], "cpu": "450m"} for name in names}
    load = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 70}}}
    staged = stage(taint_case(workloads, {"a1": {}, "a2": {}, "b1": {"cpu": 8}}, strategies=load))
    with webhook(staged.plane, denying({"code": 429, "message": "Eviction triggered evacuation"})):
        ran = run(staged)
    assert staged.eviction_requests() == [("default/a-0", 429), ("default/b-0", 429)]
    assert ran.stays == {f"{name}-0": "EvictionRefused" for name in names}
    assert "a webhook refused the eviction of default/a-0, and may have begun a migration" in ran.why["c-0"]


def test_two_unready_replicas_leave_a_faulty_node(stage):
    staged = stage(taint_case({"web": {"at": ["a1", "a1", "a2"], "unready": [0, 1]}}))
    assert run(staged).landed == {"web-0": "a2", "web-1": "a2"}
    assert staged.kubelet.fewest_ready == {"web": 1}
