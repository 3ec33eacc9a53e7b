import io
import re

import pytest
import yaml
from msgspec.structs import replace
from rich.cells import cell_len

from resettle.report.formats import render
from resettle.report.screen import Screen
from resettle.report.value import Outcome
from tests.report import samples
from tests.report.samples import Terminal, rendered

STYLE = re.compile("\x1b\\[[0-9;]*m")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "80")


def on_a_terminal(report):
    stream = Terminal()
    render(report, "terminal", stream)
    return stream.getvalue()


def flowing(report):
    return " ".join(rendered(report, "terminal").split())


def test_a_dry_run():
    assert rendered(samples.dry_run(), "terminal").splitlines() == [
        "5 pods are misplaced. resettle would move 3 of them. 2 pods cannot move.",
        "Nothing was evicted. To make these moves, run the same policy with dryRun: false or --evict.",
        "",
        "Dry run of policy nightly: 2 nodes, 6 pods, 2026-03-02 09:30 UTC",
        "Downtime for shop/Deployment/mail: no other replica serves during the move.",
        "",
        "Would move (3)",
        "  shop/Deployment/mail  nodeTaints",
        "    mail-1  a1 → b1  downtime",
        "      Tainted.",
        "  shop/Deployment/web  topologySpread",
        "    web-1  a1 → b1",
        "    web-2  a1 → b1 (or b2)",
        "      Zone a has 3 pods and zone b none.",
        "",
        "Would stay (2)",
        "  db/StatefulSet/postgres  nodeAffinity  PinnedByVolume",
        "    Node a1 lacks tier=db.",
        "    db/postgres-1 stays on a1: its volume is in zone a.",
        "    Likewise postgres-2.",
        "",
        "Advice (1)",
        "  shop/Deployment/cart  NoSpread",
        "    All 3 replicas run in zone a.",
        "    Fix: Add this to the pod template:",
        "      topologySpreadConstraints:",
        "      - maxSkew: 1",
        "        topologyKey: topology.kubernetes.io/zone",
        "",
        "Note: The dump has no budgets.",
    ]


def test_replicas_share_one_cause():
    moves = [samples.move(f"web-{n}", message=f"Zone a has {9 - n} pods.") for n in range(2)]
    lines = rendered(samples.report(moves), "terminal").splitlines()
    assert lines[-3:] == ["    web-0  a1 → b1", "      Zone a has 9 pods.", "    web-1  a1 → b1"]


def test_a_live_run_says_how_each_eviction_went():
    assert rendered(samples.live_run(), "terminal").splitlines()[:14] == [
        "4 pods were misplaced. resettle moved 3 of them. 1 pod could not move. 1 move left a replacement Pending.",
        "Halted after 1m35s. A replacement could not be placed. Look into that before you run it again.",
        "",
        "Live run of policy nightly: 2 nodes, 6 pods, 2026-03-02 09:30 UTC",
        "",
        "Moved (3)",
        "  shop/Deployment/web  topologySpread",
        "    web-2  a1 → a1  Ready, expected on b1, did not help",
        "      It came back.",
        "    web-3  a1 → b1 (expected)  unschedulable",
        "      No node has room for web-9.",
        "    web-1  a1 → b1  Ready, landed as expected",
        "      Zone a has 3 pods and zone b none.",
        "",
    ]


def test_a_failure_on_the_predicted_node_is_not_called_predicted():
    whole = samples.live_run()
    outcome = Outcome(result="NotReady", message="It crashes.", landed="b1", as_predicted=True, helped=True)
    text = flowing(samples.report([replace(whole.moves[0], outcome=outcome)], run=whole.run))
    assert "not Ready, landed as expected" in text


def test_an_unanswered_request_is_not_called_an_eviction():
    whole = samples.live_run()
    unanswered = replace(whole.moves[0], outcome=Outcome(result="Unknown", message="The pod is still there."))
    text = flowing(samples.report([unanswered], run=whole.run))
    assert "resettle tried to move it. 1 move had no known outcome." in text


def test_a_drain_says_what_would_stall_it():
    text = flowing(samples.drain())
    assert "Draining a1 would move 1 pod. 1 pod would stall it." in text
    assert "Would stall the drain (1) db/StatefulSet/postgres" in text
    assert "needed" not in text


def test_a_healthy_cluster_says_so():
    assert rendered(samples.report(), "terminal").splitlines()[:2] == [
        "No pod is misplaced, so no pod needs to move.",
        "There is nothing more to do.",
    ]


def test_a_failed_run_does_not_pass_for_a_healthy_cluster():
    text = flowing(samples.report(run=samples.run("Failed", "The API server did not answer.")))
    assert "No pod was moved. Failed after 1m35s. The API server did not answer." in text
    assert "No pod is misplaced" not in text


def test_a_cut_report_gives_true_totals():
    whole = samples.live_run()
    text = flowing(replace(whole, moves=whole.moves[:1], truncated=True))
    assert "resettle moved 3 of them. " in text
    assert "Moved (3, 1 listed)" in text
    assert "This report was cut" in text


def without_lines_to_paste(report):
    return replace(report, damage=[], remedies=[replace(remedy, snippet=None) for remedy in report.remedies])


def test_a_remedys_lines_are_never_wrapped():
    assert f"      key: {'n ' * 60}n" in rendered(samples.saying("n " * 60 + "n"), "terminal").splitlines()


@pytest.mark.parametrize("text", ["n" * 253, "节点" * 60, "many words " * 30], ids=["long", "wide", "wordy"])
@pytest.mark.parametrize("columns", [50, 80])
def test_no_line_is_wider_than_the_terminal(text, columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = STYLE.sub("", on_a_terminal(without_lines_to_paste(samples.saying(text)))).splitlines()
    assert columns - 12 < max(map(cell_len, lines)) <= columns


def test_a_snippet_with_a_long_label_can_still_be_pasted():
    snippet = f"- labelSelector:\n    matchLabels:\n      app.kubernetes.io/instance: {'n' * 63}\n"
    shown = rendered(samples.report(advice=[samples.advice(snippet=snippet)]), "terminal").partition("template:\n")[2]
    assert len(shown.splitlines()) == 4
    assert yaml.safe_load(shown) == yaml.safe_load(snippet)


def test_after_its_first_two_lines_a_pipe_gets_80_columns_and_no_colour(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    text = rendered(without_lines_to_paste(samples.saying("n" * 253)), "terminal")
    assert max(map(len, text.splitlines()[2:])) == 80
    assert "\x1b" not in text


def test_colour_changes_no_word_and_no_color_turns_it_off(monkeypatch):
    plain, coloured = rendered(samples.dry_run(), "terminal"), on_a_terminal(samples.dry_run())
    assert STYLE.search(coloured) and plain.split() == STYLE.sub("", coloured).split()
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_a_terminal(samples.dry_run()) == STYLE.sub("", coloured)


def test_a_large_cluster_stays_short_and_keeps_the_rare_entries():
    text = rendered(samples.large(), "terminal")
    assert len(text.splitlines()) < 200
    for words in ("Would move (3,001)", "and 2 more of this workload", "and 2,934 more: 2,934 topologySpread"):
        assert words in text
    for rare in ("Deployment/rare", "StatefulSet/queue", "Deployment/bare", "-o html"):
        assert rare in text


def test_a_command_in_a_note_can_be_pasted():
    command = f"kubectl get {','.join(['poddisruptionbudgets'] * 8)} -A -o json"
    stream = io.StringIO()
    Screen(stream).notes([f"Give the output of this as a second --from: {command}"])
    assert stream.getvalue() == f"\nNote: Give the output of this as a second --from:\n      {command}\n"
