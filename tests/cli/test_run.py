import json
import signal

import pytest

from tests.runs.live_runs import taint_case

WEB = {"web": {"at": ["a1", "a1"]}}


def test_the_report_goes_to_standard_output_and_progress_to_standard_error(stage):
    staged = stage(taint_case(WEB))
    done = staged.run("run", "--policy", staged.policy, "-o", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["dryRun"], report["run"]["result"]) == (0, False, "Completed")
    assert [(m["pod"], m["to"], m["outcome"]["landed"]) for m in report["moves"]] == [
        ("web-0", "a2", "a2"),
        ("web-1", "a2", "a2"),
    ]
    assert "Evicted default/web-0 from a1, to move it to a2 (nodeTaints)." in done.stderr


@pytest.mark.parametrize(("held", "words"), [({"dryRun": True}, "has dryRun on"), ({"suspend": True}, "is suspended")])
def test_a_policy_that_is_not_live_evicts_nothing_and_says_so(stage, held, words):
    staged = stage(taint_case(WEB, **held))
    done = staged.run("run", "--policy", staged.policy)
    assert (done.returncode, staged.writes()) == (0, [])
    assert f"{words}, so nothing is evicted" in done.stderr


def test_a_preset_evicts_only_when_told_to_and_says_what_is_discarded(stage):
    nodes = {"a1": {"taints": ["resettle.dev/retiring:NoSchedule"]}, "a2": {}}
    staged = stage(taint_case({"web": {"at": ["a1", "a2"], "emptyDirs": {"work": "/tmp"}}}, nodes))
    done = staged.run("run", "--preset", "retire-node-pool")
    assert (done.returncode, staged.evicted()) == (0, [])
    assert "To evict, add --evict." in done.stderr
    done = staged.run("run", "--preset", "retire-node-pool", "--evict", "--settle-time", "0s")
    assert (done.returncode, staged.evicted()) == (0, ["default/web-0"])
    assert "(nodeTaints, surge, discards volume work)" in done.stderr
    assert "Moving 1 pod emptied it." in done.stdout


def test_a_halted_run_ends_with_status_3(stage):
    staged = stage(taint_case({"web": WEB["web"] | {"broken": True}}, limits={"maxFailures": 1}))
    done = staged.run("run", "--policy", staged.policy, "--wait-timeout", "1s")
    assert (done.returncode, staged.evicted()) == (3, ["default/web-0"])
    assert "Halted after" in done.stdout


def start_moving(staged):
    process = staged.start("run", "--policy", staged.policy, "-o", "json")
    assert any("Evicted default/web-0" in line for line in process.stderr)
    return process


def test_ctrl_c_prints_what_was_done_so_far(stage):
    staged = stage(taint_case(WEB), start_seconds=600)
    process = start_moving(staged)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.stdout.read())
    assert (process.wait(), report["run"]["result"], staged.evicted()) == (3, "Stopped", ["default/web-0"])
    assert [(move["pod"], move["outcome"]["result"]) for move in report["moves"]] == [("web-0", "Unknown")]
    assert [entry["pod"] for entry in report["blocked"]] == ["web-1"]


def test_a_run_after_one_that_was_killed_leaves_the_short_workload_alone(stage):
    staged = stage(taint_case(WEB, waitTimeout="3s"), start_seconds=600)
    start_moving(staged).kill()
    # Its Lease would keep the next run waiting for 15 s.
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/resettle-run"
    staged.plane.call("PATCH", lease, {"spec": {"leaseDurationSeconds": 1}})
    done = staged.run("run", "--policy", staged.policy, "-o", "json")
    report = json.loads(done.stdout)
    assert "Following up the moves that an earlier run left under way: default/web-0." in done.stderr
    assert [(entry["pod"], entry["reason"]) for entry in report["blocked"]] == [("web-1", "BackingOff")]
    [damage] = report["damage"]
    assert (damage["pod"], damage["message"].partition(" ")[2]) == ("web-0", "did not become Ready on a2 within 3s.")
    assert staged.evicted() == ["default/web-0"]
