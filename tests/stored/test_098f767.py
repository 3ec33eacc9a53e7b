"""What release 098f767 wrote on a real control plane opens, whole. The files are never edited."""

import json
from datetime import UTC, datetime

import msgspec
import pytest

from resettle.cluster.resources.policies import decode_policy
from resettle.cluster.resources.records import RunRecord
from resettle.files.dumps import read_dump
from resettle.operator.policies import ParsedPolicy
from resettle.policy.loading import load_policies
from resettle.report.build import plan_report
from resettle.report.value import Report
from tests.files.clusters import written
from tests.operator.harness import ACCOUNT, MANIFESTS, MEMORY, MOVES, POLICIES, RUNS, retiring
from tests.stored import releases
from tests.stored.releases import apply, as_json, created, holds, just_written, manifests_of, stored_by
from tests.support.objects import item
from tests.support.offline_plans import Planned
from tests.support.processes import until

RELEASE = "098f767"
POLICY, RUN = (stored_by(RELEASE, name) for name in ("policy", "run"))
WRITTEN_AT = datetime(2026, 12, 25, 17, 2, tzinfo=UTC)


def test_the_policy_opens_for_the_operator_and_as_a_file():
    parsed = ParsedPolicy.of(decode_policy(POLICY))
    [from_file] = load_policies(json.dumps(POLICY).encode(), "policy.json")
    assert from_file.spec == parsed.policy.spec
    assert holds(parsed.policy.spec.model_dump(mode="json", by_alias=True), POLICY["spec"])
    assert holds(as_json(parsed.status), POLICY["status"])


def test_the_run_opens():
    assert holds(as_json(msgspec.convert(RUN["status"], RunRecord)), RUN["status"])
    assert holds(as_json(msgspec.convert(RUN["report"], Report)), RUN["report"])


def test_the_snapshot_opens_and_is_planned_on():
    snapshot = read_dump([releases.path_of(RELEASE, "snapshot.json")], WRITTEN_AT)
    assert holds(json.loads(written(snapshot)), stored_by(RELEASE, "snapshot"))
    [policy] = load_policies(json.dumps(POLICY).encode(), "policy.json")
    assert Planned(plan_report(snapshot, policy)) == {
        "api-0": "b1",
        "api-1": "b1",
        "db-0": "PinnedByVolume",
        "queue-0": "DisruptionBudget",
        "web-0": "LimitReached",
        "web-1": "LimitReached",
    }


def stored(plane):
    return [*plane.items(POLICIES), *plane.items(RUNS), plane.find(MEMORY)]


def rights_over_pods_and_nodes(plane):
    rules = plane.find("/apis/rbac.authorization.k8s.io/v1/clusterroles/resettle")["rules"]
    granted = {(resource, verb) for rule in rules for resource in rule["resources"] for verb in rule["verbs"]}
    return {right for right in granted if right[0].startswith(("pods", "nodes"))}


@pytest.mark.parametrize(
    ("how", "flags"),
    [("kustomize", []), pytest.param("helm", [], marks=pytest.mark.slow), ("helm", ["--reset-then-reuse-values"])],
    ids=["kustomize", "helm", "helm with its values"],
)
def test_an_installation_of_the_release_is_upgraded_with_nothing_lost(stage, site, plane, tmp_path, how, flags):
    staged = stage(retiring(web=1, api=1))
    apply(site, how, manifests_of(RELEASE, tmp_path))
    releases.restore_policy(plane, POLICY, RUN)
    # It has a back-off of api, and an eviction of web-1 that may have been sent. This web-1 is its replacement.
    created(plane, just_written(stored_by(RELEASE, "memory"), "2026-12-25T17:05:00Z"))
    before, rights = stored(plane), rights_over_pods_and_nodes(plane)

    apply(site, how, MANIFESTS, *flags)
    site.wait_served(MOVES)
    until(lambda: site.may(ACCOUNT, "create", "podmoves", "default"), "the new rights")
    assert holds(stored(plane), before)
    assert rights_over_pods_and_nodes(plane) == rights
    assert holds(site.policy("nightly")["spec"], POLICY["spec"])
    assert holds(json.loads(staged.run("report", "nightly", "-o", "json").stdout), RUN["report"])

    operator = site.start()
    report = site.run("nightly")["report"]
    assert operator.said("Following up the moves that an earlier run left under way: default/web-1.")
    assert [move["pod"] for move in report["moves"]] == ["web-0"]
    [backing_off] = report["blocked"]
    assert (backing_off["pod"], backing_off["reason"]) == ("api-0", "BackingOff")
    assert "api-5f6d7c8b9-k5hxl did not become Ready on b1 within 8s." in backing_off["message"]
    assert (site.open_moves(), len(site.runs("nightly")), plane.find(MEMORY).get("data")) == ([], 2, None)
    assert (staged.evicted(), site.forbidden()) == (["default/web-0"], [])


def test_a_workload_s_counters_go_on_from_where_the_release_left_them(stage, site, plane):
    staged = stage(retiring() | {"workloads": {"web": {"at": ["b1"], "namespace": "shop"}}})
    site.install()
    data = just_written(stored_by(RELEASE, "memory-with-returns"), "2026-06-01T01:10:00Z")
    plane.create(item("v1", "ConfigMap", "resettle-memory", "resettle", data=data))
    assert staged.run("run", "--policy", staged.policy).returncode == 0
    statuses = (move["status"] for move in plane.items(MOVES))
    counters = max((each["counters"] for each in statuses if "counters" in each), key=lambda each: each["updated"])
    old = json.loads(data["workloads"])
    assert holds(counters, {key: old[key] for key in ("returns", "pauses", "pausedBy", "cause")})
    assert (counters["pausedUntil"], site.open_moves()) == (old["until"], [])


def test_with_the_release_s_crds_a_new_operator_is_not_ready_and_says_what_to_do(stage, site, tmp_path):
    staged = stage(retiring(web=1))
    apply(site, "kustomize", manifests_of(RELEASE, tmp_path))
    site.add_policy(now=True)
    operator = site.start()
    until(lambda: "podmoves.resettle.dev is not installed" in operator.get("/readyz")[1], "the cause")
    assert (operator.get("/readyz")[0], staged.eviction_requests()) == (503, [])
