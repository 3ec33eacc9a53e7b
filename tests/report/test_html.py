"""The page, in the system's Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report import samples
from tests.report.browser import launch
from tests.report.samples import rendered
from tests.support import binaries


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            started = launch(playwright)
        except binaries.Missing as missing:
            binaries.leave_out(missing)
        yield started
        started.close()


@pytest.fixture
def show(browser, tmp_path):
    """show(report) opens its page. Any error, or any request for more than the file, fails the test."""
    contexts, problems, file = [], [], tmp_path / "report.html"

    def open_page(report, **settings):
        file.write_text(rendered(report, "html"))
        contexts.append(browser.new_context(offline=True, **settings))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def names(page, table):
    return page.locator(f"#{table} tbody tr:not([hidden]) .name b")


def test_the_filter_narrows_every_table(show):
    page = show(samples.dry_run())
    expect(names(page, "moves")).to_have_text(["shop/mail-1", "shop/web-1", "shop/web-2"])

    page.fill("#filter", "SHOP web")
    expect(names(page, "moves")).to_have_text(["shop/web-1", "shop/web-2"])
    expect(page.locator("#moves .count")).to_have_text("2 of 3")
    expect(names(page, "skew")).to_have_text(["shop/Deployment/web"])
    expect(page.locator("#blocked .none")).to_be_visible()
    expect(page.get_by_text("db/postgres-2", exact=True)).to_be_hidden()

    page.fill("#filter", "nospread")
    expect(names(page, "advice")).to_have_text(["shop/Deployment/cart"])
    expect(names(page, "moves")).to_have_count(0)

    page.fill("#filter", "")
    page.select_option("#moves select", "nodeTaints")
    expect(names(page, "moves")).to_have_text(["shop/mail-1"])
    expect(names(page, "blocked")).to_have_text(["db/postgres-1", "db/postgres-2"])


def test_the_picture_marks_who_leaves_arrives_and_stays(show):
    page = show(samples.dry_run())

    def marks(side, node):
        pods = page.locator(f".{side} [data-node={node}] .pod")
        return pods.evaluate_all("pods => pods.map(pod => pod.classList[1] ?? 'pod')")

    assert marks("before", "a1") == ["pod", "staying", "staying", "leaving", "leaving", "leaving"]
    assert marks("after", "a1") == ["pod", "staying", "staying"]
    assert marks("before", "b1") == []
    assert marks("after", "b1") == ["arriving"] * 3


def test_a_thousand_nodes(show):
    page = show(samples.large())
    assert page.locator(".before .cell").count() == 1000
    assert page.locator("#picture").bounding_box()["height"] < 900
    expect(names(page, "moves")).to_have_count(25)
    page.click("#moves .more")
    expect(names(page, "moves")).to_have_count(100)

    page.fill("#filter", "rare")
    expect(names(page, "moves")).to_have_text(["shop/rare-1"])

    page.click(".before [data-node=n7]")
    expect(page.locator("#filter")).to_have_value("node:n7")
    expect(names(page, "blocked")).to_have_text(["db/db7-0"])
    expect(names(page, "nodes")).to_have_text(["n7"])
    expect(page.locator("#moves .count")).to_have_text("12 of 3,001")


def test_without_scripts_every_row_shows(show):
    page = show(samples.report([samples.move(f"web-{n}") for n in range(30)]), java_script_enabled=False)
    expect(page.get_by_text("shop/web-29")).to_be_visible()
    expect(page.locator("#filter")).to_be_hidden()


def test_light_and_dark(show):
    page = show(samples.dry_run())
    brightness = "part => Number(getComputedStyle(document.body)[part].match(/\\d+/)[0])"
    for scheme, light, dark in (("light", "backgroundColor", "color"), ("dark", "color", "backgroundColor")):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(brightness, dark) < 50 < 200 < page.evaluate(brightness, light)


def test_long_names_do_not_widen_the_page_on_a_phone(show):
    page = show(samples.saying("n" * 253), viewport={"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_a_live_run_shows_outcomes_with_failures_first(show):
    page = show(samples.live_run())
    expect(page.locator(".banner.bad")).to_have_text("Halted after 1m35s. A replacement could not be placed.")
    verdicts = ["Ready, expected on b1, did not help", "unschedulable", "Ready, landed as expected"]
    expect(page.locator("#moves td:last-child b")).to_have_text(verdicts)


def test_a_drain_marks_its_nodes(show):
    page = show(samples.drain())
    expect(page.locator("#blocked h2")).to_have_text("Would stall the drain")
    expect(page.locator(".after .tile.closed")).to_have_text("a1 drained")


def test_it_sums_up_by_namespace_and_by_cause(show):
    def rows(table):
        return [text.split() for text in page.locator(f"#{table} tbody tr:not([hidden])").all_inner_texts()]

    live = samples.live_run()
    budget = samples.blocked("web-7", namespace="shop", workload="Deployment/web", reason="DisruptionBudget")
    pinned = [samples.blocked(), samples.blocked("postgres-2"), samples.blocked("queue-0", namespace="mail")]
    page = show(samples.report(live.moves, [*pinned, budget], run=live.run))
    assert rows("namespaces") == [
        ["shop", "3", "2", "went", "wrong", "1", "DisruptionBudget", "1"],
        ["db", "0", "2", "PinnedByVolume", "2"],
        ["mail", "0", "1", "PinnedByVolume", "1"],
    ]
    assert rows("causes") == [
        ["nodeAffinity", "PinnedByVolume", "3", "2", "db", "and", "mail"],
        ["topologySpread", "Moved", "3", "1", "shop"],
        ["nodeAffinity", "DisruptionBudget", "1", "1", "shop"],
    ]
    page.fill("#filter", "mail")
    expect(names(page, "namespaces")).to_have_text(["mail"])
