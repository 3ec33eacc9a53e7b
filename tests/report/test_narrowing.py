from msgspec.structs import replace

from resettle.report import phrases
from resettle.report.narrowing import narrowed
from resettle.report.value import Goal, Remedy
from tests.report import samples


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
    assert phrases.headline(found) == "The 2 needed moves are blocked. Nothing was evicted."
    assert [entry.object for entry in narrowed(REPORT, ["shop", "mail"]).advice] == ["shop/Deployment/cart"]


def test_a_remedy_that_is_shared_says_so():
    assert [(each.workloads, each.message) for each in narrowed(REPORT, ["db"]).remedies] == [
        (["db/StatefulSet/postgres"], "Move the data."),
        (["db/Job/x"], "Move the data. Its counts also cover other namespaces."),
    ]


def test_an_empty_or_a_cut_report_claims_no_more_than_it_knows():
    found = narrowed(replace(REPORT, truncated=True), ["shopp"])
    assert phrases.headline(found) == "This report has no misplaced pod in shopp."
    assert phrases.notes(found)[-1].endswith("pods of these namespaces may be missing.")
