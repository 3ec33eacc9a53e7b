from tests.report import samples
from tests.report.pages import from_markdown
from tests.report.samples import rendered


def page(report):
    return from_markdown(rendered(report, "markdown"))


def test_a_dry_run():
    shown = page(samples.dry_run())
    assert shown.texts("h3") == ["Would move (3)", "Would stay (2)", "Advice (1)", "Notes"]
    assert shown.texts("td") == [
        *["shop/Deployment/mail", "nodeTaints", "mail-1 from a1 to b1, downtime", "Tainted."],
        *["shop/Deployment/web", "topologySpread", "web-1 from a1 to b1; web-2 from a1 to b1 (or b2)"],
        "Zone a has 3 pods and zone b none.",
        *["db/StatefulSet/postgres", "nodeAffinity", "postgres-1 and postgres-2", "PinnedByVolume"],
        *["Node a1 lacks tier=db.", "db/postgres-1 stays on a1: its volume is in zone a."],
    ]
    assert shown.texts("code") == [samples.SNIPPET]


def test_a_live_run_puts_what_went_wrong_in_bold():
    shown = page(samples.live_run())
    assert (
        "Halted after 1m35s. A replacement could not be placed. Look into that before you run it again."
        in shown.texts("p")
    )
    assert shown.texts("strong")[1:] == ["Ready, expected on b1, did not help", "unschedulable"]


def test_a_drain():
    assert page(samples.drain()).texts("h3") == ["Would move (1)", "Would stall the drain (1)"]


def test_a_large_cluster_fits_in_a_ticket():
    text = rendered(samples.large(), "markdown")
    assert len(text) < 65536
    assert "And 2,826 more: 2,826 topologySpread." in from_markdown(text).text


def test_a_snippet_cannot_close_its_own_fence():
    snippet = "a: 1\n```\n# heading\n"
    assert page(samples.report(advice=[samples.advice(snippet=snippet)])).texts("code") == [snippet]
