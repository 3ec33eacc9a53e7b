"""From `kubectl apply -k manifests` to moved pods, as a platform team would go."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.operator.harness import MANIFESTS, POLICIES, RUNS, condition, retiring
from tests.support import binaries
from tests.support.objects import merged
from tests.support.processes import until
from tests.support.staged_case import RESETTLE


def test_a_policy_reports_on_its_schedule_and_moves_pods_once_dry_run_is_off(stage, site):
    staged = stage(merged(retiring(web=2), {"workloads": {"db": {"at": ["a1", "b1"], "volume": "node"}}}))
    site.kubectl("apply", "--kustomize", str(MANIFESTS))
    site.kubectl("wait", "crd", "--all", "--for=condition=Established")
    created = site.add_policy(schedule="* * * * *", dryRun=None)
    site.backdate()  # So that its first time is not up to a minute away.
    operator = site.start()

    dry = site.wait_for_run()
    assert (dry["status"]["trigger"], dry["status"]["result"], dry["report"]["dryRun"]) == (
        "Schedule",
        "Completed",
        True,
    )
    assert sorted((move["pod"], move["to"]) for move in dry["report"]["moves"]) == [("web-0", "b1"), ("web-1", "b1")]
    assert [(each["pod"], each["reason"]) for each in dry["report"]["blocked"]] == [("db-0", "PinnedByVolume")]
    assert [owner["uid"] for owner in dry["metadata"]["ownerReferences"]] == [created["metadata"]["uid"]]
    assert staged.eviction_requests() == []
    assert operator.metric("resettle_evictions_total", result="evicted") == 0
    header, row = site.kubectl("get", "deschedulerpolicies").splitlines()
    columns = "NAME SCHEDULE DRY RUN READY STATE DONE UNDER WAY PLANNED LAST RUN RESULT MOVES BLOCKED NEXT RUN AGE"
    assert " ".join(header.split()) == columns
    cells = row.replace("* * * * *", "cron").split()
    assert cells[:5] + cells[6:9] == ["case", "cron", "true", "True", "Idle", "Completed", "2", "1"]
    assert cells[9].endswith(":00Z")
    assert json.loads(staged.run("report", "case", "-o", "json").stdout)["moves"] == dry["report"]["moves"]

    site.edit(dryRun=False, schedule=None)
    live = site.run()
    assert sorted(staged.evicted()) == ["default/web-0", "default/web-1"]
    assert (staged.placement()["web"], staged.placement()["db"]) == (["b1"] * 3, ["a1", "b1"])
    assert [(move["outcome"]["result"], move["outcome"]["landed"]) for move in live["report"]["moves"]] == [
        ("Ready", "b1")
    ] * 2

    policy = site.policy()
    assert policy["status"]["lastRun"] == live["status"]
    assert policy["status"]["observedGeneration"] == policy["metadata"]["generation"] == 2
    holding = [each["type"] for each in policy["status"]["conditions"] if each["status"] == "True"]
    assert holding == ["Ready", "MovesAllowed", "Progressing", "LastRunSucceeded"]
    summary = "1 node was tainted. Moving 2 pods was not enough to empty it. 1 pod could not move."
    assert condition(policy, "LastRunSucceeded")["message"] == summary

    until(lambda: summary in [each["message"] for each in site.events("DeschedulerPolicy")], "the run's event")
    on_pods = {each["involvedObject"]["name"]: each["message"] for each in site.events("Pod", "Resettled")}
    assert sorted(on_pods) == ["web-0", "web-1"]
    assert all("retiring" in text and text.endswith("expected on b1.") for text in on_pods.values())
    assert sorted(each["message"].split()[1] for each in site.events("Deployment", "Resettled")) == ["web-0", "web-1"]

    until(lambda: operator.metric("resettle_run_duration_seconds_count") == len(site.runs()), "the metrics")
    assert operator.metric("resettle_runs_total", result="Completed") == len(site.runs())
    assert (
        operator.metric("resettle_evictions_total")
        == operator.metric("resettle_evictions_total", result="evicted")
        == 2
    )
    assert (
        operator.metric("resettle_predictions_total")
        == operator.metric("resettle_predictions_total", result="held")
        == 2
    )
    landings = [operator.metric("resettle_landings_total", result=each) for each in ("better", "no_better")]
    assert landings == [2, 0]
    assert operator.metric("resettle_violations", strategy="nodeTaints") == 3
    assert operator.metric("resettle_blocked_pods", reason="PinnedByVolume") == 1
    assert {label for each in operator.samples() for label in each.labels} <= {
        "policy",
        "result",
        "strategy",
        "reason",
        "le",
        "feature",
        "answer",
        "goal",
        "version",
    }

    assert (site.forbidden(), staged.deletions()) == ([], 0)
    assert operator.metric("resettle_right_unconfined") == 0
    assert [line for line in operator.lines() if line["level"] != "info"] == []
    operator.kill()
    assert "finalizers" not in policy["metadata"]
    site.kubectl("delete", "--kustomize", str(MANIFESTS), "--wait=false")
    until(lambda: site.plane.find(POLICIES) is None, "the CRD to go, with no operator to help")


def test_bad_policies_run_now_history_and_missed_times(stage, site, plane):
    staged = stage(retiring(web=1))
    site.install()
    site.add_policy("bad-cron", now=True, schedule="61 * * * *")
    site.add_policy("bad-zone", now=True, schedule="@daily", timeZone="Europe/Berlim")
    site.add_policy("asleep", now=True, schedule="* * * * *", suspend=True)
    for name, deadline in (("late", "3d"), ("too-late", "0s")):
        site.add_policy(
            name, dryRun=True, schedule=f"0 {(datetime.now(UTC).hour - 2) % 24} * * *", startingDeadline=deadline
        )
        site.backdate(name, minutes=60 * 60)
    site.add_policy(dryRun=True, historyLimit=2)
    operator = site.start()

    names = [site.run()["metadata"]["name"] for _ in range(4)]
    assert [run["name"] for run in site.runs()] == names[2:]
    [event] = until(lambda: [e for e in site.events("DeschedulerPolicy") if e["count"] == 4], "one event for four runs")
    assert (event["involvedObject"]["name"], event["reason"]) == ("case", "RunCompleted")

    for name, cause in (("bad-cron", "61 * * * *"), ("bad-zone", "Europe/Berlin")):
        ready = condition(site.policy(name), "Ready")
        assert (ready["status"], ready["reason"]) == ("False", "InvalidPolicy")
        assert cause in ready["message"]
        assert operator.metric("resettle_policy_ready", policy=name) == 0
    assert condition(site.policy("asleep"), "Ready")["reason"] == "Suspended"
    assert site.endings("late") == [("Schedule", "Completed")]
    assert {each["spec"]["policy"] for each in plane.items(RUNS)} == {"case", "late"}
    assert operator.metric("resettle_missed_runs_total") == 1
    assert sorted(
        (e["involvedObject"]["name"], e["reason"]) for e in site.events("DeschedulerPolicy") if e["type"] == "Warning"
    ) == [
        ("asleep", "RunNowIgnored"),
        ("bad-cron", "InvalidPolicy"),
        ("bad-zone", "InvalidPolicy"),
        ("too-late", "RunMissed"),
    ]
    assert staged.eviction_requests() == []

    site.edit("bad-cron", schedule=None)
    site.wait_for_run("bad-cron", "Completed")
    assert staged.evicted() == ["default/web-0"]
    plane.call("DELETE", f"{POLICIES}/late")
    until(lambda: operator.metric("resettle_runs_total", policy="late") is None, "a deleted policy's series to go")


@pytest.mark.slow
def test_a_run_starts_when_the_minute_comes(stage, site):
    stage(retiring(web=1))
    site.install().start().wait_leading()
    site.add_policy(schedule="* * * * *", dryRun=True)
    due = until(lambda: site.status().get("nextRunTime"), "the next run's time")
    assert site.wait_for_run()["status"]["startedAt"][:16] == due[:16]
    assert site.status()["nextRunTime"] > due


@pytest.mark.slow
def test_the_check_that_make_kind_runs(stage, site, plane):
    """The node controller, which this control plane lacks, would put a taint on the cordoned node and take it off."""
    staged = stage({"nodes": {"a1": {}, "b1": {}, "c1": {"cordoned": True}}})
    site.install().start().wait_leading()
    kubectl = binaries.tool("kubectl")
    script = [MANIFESTS / "check-move.sh", plane.kubeconfig("admin")]
    environment = {"PATH": f"{kubectl.rpartition('/')[0]}:/usr/bin:/bin", "HOME": str(site.folder)}
    with subprocess.Popen(script, env=environment, stdout=subprocess.PIPE, text=True) as check:
        until(lambda: not plane.call("GET", "/api/v1/nodes/c1")["spec"].get("unschedulable"), "the uncordon")
        plane.call("PATCH", "/api/v1/nodes/c1", {"spec": {"taints": None}})
        assert check.communicate()[0].endswith("now runs in zone c.\n")
    assert len(staged.evicted()) == 1


def test_the_documented_first_run_waits_for_its_own_report_each_time(site, plane, tmp_path):
    root = MANIFESTS.parent
    recipe = re.search(r"## The first policy.*?```sh\n(.*?)```", (root / "docs/install.md").read_text(), re.S)[1]
    path = os.pathsep.join([str(Path(binaries.tool("kubectl")).parent), str(Path(RESETTLE).parent), os.environ["PATH"]])
    environment = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig("admin"))}
    site.install().start().wait_leading()
    for _ in range(2):
        began = datetime.now(UTC)
        # The pause gives the annotation, which counts seconds, a new value.
        command = ["sh", "-ec", f"sleep 1\n{recipe}"]
        done = subprocess.run(command, cwd=root, env=environment, check=True, stdout=subprocess.PIPE, text=True)
        assert "Dry run of policy first-report" in done.stdout
        assert datetime.fromisoformat(site.status("first-report")["lastRun"]["startedAt"]) > began
