"""DeschedulerRun objects on the real API server."""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from resettle.cli.commands.report import stored_report
from resettle.cluster.client.api import Api
from resettle.cluster.resources.policies import get_policy
from resettle.cluster.resources.records import Attempts
from resettle.cluster.resources.runs import MOST_BYTES, UID_LABEL, create_run, find_record, prune_runs
from resettle.errors import ClusterError
from resettle.operator import status
from resettle.report.value import Blocked, Report
from tests.operator.entries import at, entry
from tests.operator.harness import POLICIES
from tests.support.processes import until

STORED = json.loads((Path(__file__).parent / "stored" / "run-v1.json").read_text())


@pytest.fixture
def api(site, plane):
    site.install()
    return Api.connect(plane.kubeconfig(token=plane.token("resettle", "resettle")))


def record(time, result="Completed", message=""):
    return status.ended(status.started(entry(run_now="1"), at(time)).active_run, result, message, at(time))


def test_the_first_release_s_run_and_status_open_with_nothing_lost(api, site, plane):
    uid = site.add_policy()["metadata"]["uid"]
    stored = plane.create(STORED | {"metadata": {"name": "old", "labels": {UID_LABEL: uid}}})
    assert (stored["status"], stored["report"]) == (STORED["status"], STORED["report"])
    plane.call("PATCH", f"{POLICIES}/case/status", {"status": {"lastRun": STORED["status"]}})
    assert get_policy(api, "case").status.last_run == find_record(api, "old")
    assert [(move.pod, move.outcome.landed) for move in stored_report(api, "case").moves] == [("web-0", "b1")]


def test_a_report_that_is_too_large_is_cut_with_true_totals(api, site):
    small = msgspec.convert(STORED["report"], Report)
    names = {"namespace": "shop", "workload": "Deployment/web", "node": "a1", "strategy": "nodeTaints"}
    # The API server stores each < as six bytes.
    blocked = [
        Blocked(**names, pod=f"web-{n}", reason="NoNodeFits", violation="", message="<" * 300) for n in range(9000)
    ]
    large = replace(small, blocked=blocked, summary=replace(small.summary, blocked=9000))
    site.add_policy()
    create_run(api, get_policy(api, "case"), record("01:00"), large)
    found = stored_report(api, "case")
    assert (found.truncated, found.summary, found.moves) == (True, large.summary, small.moves)
    assert found.blocked == blocked[: len(found.blocked)]
    assert MOST_BYTES // 10 < len(msgspec.json.encode(found)) <= MOST_BYTES


def test_a_policy_that_cannot_run_is_not_told_to_run_now(api, site):
    site.add_policy("resting", suspend=True)
    site.add_policy("wrong", schedule="0 25 * * *")
    site.add_policy("idle")
    site.start()
    for name, words in {"resting": "while it is suspended", "wrong": "bad hour", "idle": "kubectl annotate"}.items():
        until(lambda name=name: site.status(name).get("conditions"), "the policy's status")
        with pytest.raises(ClusterError, match=f"has no report yet.*{words}"):
            stored_report(api, name)


def test_asking_for_a_report_names_the_missing_crd(plane):
    with pytest.raises(ClusterError, match=r"deschedulerpolicies\.resettle\.dev is not installed"):
        stored_report(Api.connect(plane.kubeconfig("admin")), "case")


def test_the_latest_report_says_when_there_is_none_or_a_newer_run_left_none(api, site):
    with pytest.raises(ClusterError, match="no DeschedulerPolicy named case"):
        stored_report(api, "case")
    site.add_policy()
    with pytest.raises(ClusterError, match="No operator has read it"):
        stored_report(api, "case")
    policy = get_policy(api, "case")
    create_run(api, policy, record("02:00", "Failed", "No way."), None)
    with pytest.raises(ClusterError, match=r"left no report \(Failed\): No way"):
        stored_report(api, "case")
    create_run(api, policy, record("01:00"), msgspec.convert(STORED["report"], Report))
    assert stored_report(api, "case").notes[0].endswith("left no report (Failed): No way.")


def test_a_report_is_found_by_its_run_s_name_and_a_run_under_way_shows_its_progress(api, site, plane):
    site.add_policy()
    policy = get_policy(api, "case")
    older, newer, failed = record("01:00"), record("02:00"), record("00:30", "Failed", "No way.")
    report = msgspec.convert(STORED["report"], Report)
    create_run(api, policy, older, replace(report, notes=["older"]))
    create_run(api, policy, newer, replace(report, notes=["newer"]))
    create_run(api, policy, failed, None)
    names = ("case", "deschedulerpolicy.resettle.dev/case", older.name, f"deschedulerrun.resettle.dev/{older.name}")
    assert [stored_report(api, name).notes for name in names] == [["newer"], ["newer"], ["older"], ["older"]]
    for name, words in {
        failed.name: r"left no report \(Failed\): No way",
        "deschedulerrun/case": "no DeschedulerPolicy named deschedulerrun/case, and no DeschedulerRun",
        "cas": "Did you mean case",
        "..": "no DeschedulerPolicy named",
        "deschedulerrun/.": "no DeschedulerPolicy named",
        "": "no DeschedulerPolicy named",
    }.items():
        with pytest.raises(ClusterError, match=words):
            stored_report(api, name)

    active = msgspec.to_builtins(status.started(entry(run_now="1"), at("03:00")).active_run)
    progress = {"done": 3, "underWay": 2, "planned": 7}
    plane.call("PATCH", f"{POLICIES}/case/status", {"status": {"activeRun": active, "progress": progress}})
    under_way = f"The run {active['name']} is under way. Moves: 3 done, 2 under way, 7 planned."
    assert stored_report(api, "case").notes[0] == f"This is the report of {newer.name}. {under_way}"
    with pytest.raises(ClusterError, match=f"no report until the run ends. {under_way}"):
        stored_report(api, active["name"])


def test_idle_runs_and_dry_runs_never_push_out_a_run_that_evicted(api, site):
    summary = msgspec.convert(STORED["report"], Report).summary
    kinds = {
        "evicted": {"dry_run": False, "summary": summary},
        "died": {"dry_run": False, "attempts": Attempts(per_run=1)},
        "idle": {"dry_run": False, "summary": replace(summary, moves=0), "attempts": Attempts(per_run=1)},
        "dry": {"dry_run": True, "summary": summary},
    }
    site.add_policy()
    policy = get_policy(api, "case")
    for hour, kind in enumerate(["evicted", "evicted", "died", "idle", "dry", "idle", "dry", "idle"]):
        create_run(api, policy, replace(record(f"0{hour}:40"), name=f"{kind}-{hour}", **kinds[kind]), None)
        prune_runs(api, policy, keep=2)
    assert [run["name"] for run in site.runs()] == ["evicted-1", "died-2", "dry-6", "idle-7"]
