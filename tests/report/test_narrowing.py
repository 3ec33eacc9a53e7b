from typing import get_args

import pytest
from msgspec.structs import replace

from resettle.report import phrases
from resettle.report.formats import Format
from resettle.report.headline import headline
from resettle.report.narrowing import narrowed
from resettle.report.value import Goal, Remedy
from tests.report import samples
from tests.support.offline_plans import TAINTED, affinity, planned, term

NEEDS_ANCHOR = affinity("podAffinity", term("anchor", namespaces=["default"]))


def remedy(*workloads):
    return Remedy(reason="PinnedByVolume", message="Move the data.", pods=2, freed=2, workloads=list(workloads))


REPORT = replace(
    samples.dry_run(),
    advice=[samples.advice(), samples.advice(object="StorageClass/db")],
    remedies=[remedy("db/StatefulSet/postgres"), remedy("shop/Deployment/web", "db/Job/x"), remedy("shop/Job/y")],
    goals=[Goal(code="UnevenWorkloads", before=4, after=1)],
)


def test_the_lists_the_totals_and_the_headline_are_those_of_the_namespace():
    found = narrowed(REPORT, ["db"])
    assert (found.moves, found.advice, found.skew, found.blocked) == ([], [], [], REPORT.blocked)
    assert (found.summary.violations, found.summary.by_reason) == (2, {"PinnedByVolume": 2})
    assert found.summary.by_strategy == {"topologySpread": 0, "nodeTaints": 0, "nodeAffinity": 2}
    assert phrases.title(found) == "Dry run of policy nightly, in db"
    assert headline(found) == "2 pods are misplaced. 2 pods cannot move."
    assert [entry.object for entry in narrowed(REPORT, ["shop", "mail"]).advice] == ["shop/Deployment/cart"]


def test_a_remedy_that_is_shared_says_so():
    assert [(each.workloads, each.message) for each in narrowed(REPORT, ["db"]).remedies] == [
        (["db/StatefulSet/postgres"], "Move the data."),
        (["db/Job/x"], "Move the data. Its counts also cover other namespaces."),
    ]


def test_an_empty_or_a_cut_report_claims_no_more_than_it_knows():
    found = narrowed(replace(REPORT, truncated=True), ["shopp"])
    assert headline(found) == "This report has no misplaced pod in shopp."
    assert phrases.notes(found)[-1].endswith("pods of these namespaces may be missing.")


@pytest.mark.parametrize("format", get_args(Format))
def test_nothing_in_it_names_another_namespace(format):
    pinned = {"at": ["a1", "a1", "a1"], "volume": "zone", "kind": "StatefulSet"}
    keeps_data = {"at": ["c1"], "emptyDirs": {"data": "/data"}}
    workloads = {
        "vault": pinned | {"namespace": "secret"},
        "queue": keeps_data | {"namespace": "secret"},
        "linked": {"at": ["c1"], "kind": "Pod", "namespace": "secret", "spec": NEEDS_ANCHOR},
        "anchor": {"at": ["c1"]},
        "cache": keeps_data,
    }
    whole = planned({"a1": {}, "b1": {}, "c1": TAINTED}, workloads, {"nodeTaints": {}, "replicaSpread": {}}).report
    assert any("secret/" in note for note in whole.notes)
    assert any("secret/" in pod.message for pod in whole.blocked if pod.namespace == "default")

    found = narrowed(whole, ["default"])

    assert [pod.pod for pod in found.blocked] == ["anchor-0", "cache-0"]
    assert "secret" not in samples.rendered(found, format)
