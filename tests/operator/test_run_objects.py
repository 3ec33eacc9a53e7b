"""DeschedulerRun objects on the real API server."""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from resettle.cluster.client.api import Api
from resettle.cluster.resources.policies import get_policy
from resettle.cluster.resources.runs import MOST_BYTES, UID_LABEL, create_run, find_record, latest_report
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
    assert [(move.pod, move.outcome.landed) for move in latest_report(api, "case").moves] == [("web-0", "b1")]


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
    found = latest_report(api, "case")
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
            latest_report(api, name)


def test_asking_for_a_report_names_the_missing_crd(plane):
    with pytest.raises(ClusterError, match=r"deschedulerpolicies\.resettle\.dev is not installed"):
        latest_report(Api.connect(plane.kubeconfig("admin")), "case")


def test_the_latest_report_says_when_there_is_none_or_a_newer_run_left_none(api, site):
    with pytest.raises(ClusterError, match="no DeschedulerPolicy named case"):
        latest_report(api, "case")
    site.add_policy()
    with pytest.raises(ClusterError, match="No operator has read it"):
        latest_report(api, "case")
    policy = get_policy(api, "case")
    create_run(api, policy, record("02:00", "Failed", "No way."), None)
    with pytest.raises(ClusterError, match=r"left no report \(Failed\): No way"):
        latest_report(api, "case")
    create_run(api, policy, record("01:00"), msgspec.convert(STORED["report"], Report))
    assert latest_report(api, "case").notes[0].endswith("left no report (Failed): No way.")
