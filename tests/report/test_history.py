import io
from datetime import timedelta

import pytest
from msgspec.structs import replace

from resettle.model.targets import Target
from resettle.model.workloads import Workload
from resettle.report import history_text
from resettle.report.history import Stay, history_of
from resettle.report.phrases import verdict
from resettle.report.value import Outcome
from tests.report import samples
from tests.report.samples import NOW, pod_move

MOVES = [
    pod_move("web-1", "web-2", 0),
    pod_move("web-5", "web-6", 1),
    pod_move("web-2", "web-3", 2),
    pod_move("db-0", "db-0", 3, workload="StatefulSet/db"),
]


def stay(workload="StatefulSet/db", reason="PinnedByVolume", minute=3, **given):
    usual = {"message": "db-1 stays on a1.", "policy": "nightly", "run": f"run-{minute}"}
    return Stay(workload=workload, reason=reason, seen_at=NOW + timedelta(minutes=minute), **usual | given)


def asked(name, moves=MOVES, stays=(), owner=None):
    return history_of(Target.parse(name), moves, stays, owner)


def text(history):
    stream = io.StringIO()
    history_text.write(history, stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "pods", "reasons"),
    [
        ("shop", ["db-0", "web-2", "web-5", "web-1"], ["PinnedByVolume"]),
        ("shop/web", ["web-2", "web-5", "web-1"], []),
        ("shop/sts/db", ["db-0"], ["PinnedByVolume"]),
        ("shop/db-0", ["db-0"], ["PinnedByVolume"]),
        ("shop/web-1", ["web-2", "web-1"], []),
        ("shop/pod/web-3", ["web-2", "web-1"], []),
        ("shop/Deployment/db", [], []),
    ],
)
def test_a_namespace_a_workload_a_pod_that_is_gone_and_its_replacements(name, pods, reasons):
    found = asked(name, stays=[stay()])
    assert ([move.spec.pod for move in found.moves], [each.reason for each in found.stays]) == (pods, reasons)


def test_a_pod_that_was_never_moved_is_told_what_its_workload_was():
    found = asked("shop/db-1", stays=[stay()], owner=Workload("shop", "StatefulSet", "db"))
    assert (found.moves, found.stays) == ([], [stay()])
    assert found.notes == ["Its workload has 1 other move: resettle history shop/StatefulSet/db"]


def test_a_name_with_no_record_is_not_taken_for_a_quiet_workload():
    assert asked("shop/wbe").notes[0].startswith("No record names shop/wbe.")
    assert asked("shop/wbe").notes[0].endswith("Did you mean web?")


def test_a_reason_that_a_later_run_has_overtaken_is_left_out():
    stays = [
        stay("Deployment/web", "LimitReached", 1),
        stay("Deployment/web", "NoNodeFits", 1, policy="weekly"),
        stay(reason="DisruptionBudget", minute=3),
        stay(reason="Protected", minute=4),
        stay(reason="PinnedByVolume", minute=4),
    ]
    assert [each.reason for each in asked("shop", stays=stays).stays] == ["NoNodeFits", "PinnedByVolume", "Protected"]


@pytest.mark.parametrize(("as_predicted", "words"), [(True, "landed as expected"), (False, "expected on b2")])
def test_it_says_of_a_landing_what_the_report_says(as_predicted, words):
    status = {"phase": "Done", "outcome": "Ready", "node": "b1", "as_predicted": as_predicted}
    assert f"eviction, {words}\n" in text(asked("shop", [pod_move(status=status, expected_node="b2")], []))
    outcome = Outcome(result="Ready", message="", landed="b1", as_predicted=as_predicted)
    assert verdict(replace(samples.move("web-1"), to="b2", outcome=outcome)) == f"Ready, {words}"


def test_each_kind_of_move_in_words():
    taken_back = {
        "phase": "TakenBack",
        "outcome": "TakenBack",
        "replacement": "x",
        "node": "b1",
        "message": "It failed.",
    }
    pending = {"phase": "Scheduling", "replacement": "web-9"}
    moves = [
        pod_move(expected_node="b2", chance=80, downtime=True, discards=("cache",)),
        pod_move("web-4", minute=1, status=taken_back, method="Surge", steered=True),
        pod_move("web-8", minute=2, status=pending),
    ]
    assert text(asked("shop", moves, [stay()])) == (
        "shop: 3 moves on record.\n"
        "\n"
        "Moves, the newest first\n"
        "  2026-03-02 09:32 UTC  Deployment/web  Scheduling\n"
        "    web-8 on a1 → web-9, with no node\n"
        "    Why: nodeTaints: a1 is tainted\n"
        "    Policy nightly, run run-2: eviction, expected on b1\n"
        "  2026-03-02 09:31 UTC  Deployment/web  TakenBack\n"
        "    web-4 on a1 was not evicted\n"
        "    Why: nodeTaints: a1 is tainted\n"
        "    Outcome: It failed.\n"
        "    Policy nightly, run run-1: surge, steered, landed as expected\n"
        "  2026-03-02 09:30 UTC  Deployment/web  Done\n"
        "    web-1 on a1 → web-2 on b1\n"
        "    Why: nodeTaints: a1 is tainted\n"
        "    Policy nightly, run run-0: eviction, downtime, expected on b2, 80% chance,\n"
        "      discards volume cache\n"
        "\n"
        "Why misplaced pods stay\n"
        "  StatefulSet/db  PinnedByVolume  as of 2026-03-02 09:33 UTC\n"
        "    db-1 stays on a1.\n"
    )


def test_a_long_history_is_cut_and_says_so():
    assert "and 470 older" in text(asked("shop", [pod_move(f"web-{n}", "", n) for n in range(500)]))


def test_whoever_may_post_an_event_cannot_redraw_the_reader_s_terminal():
    shown = text(asked("shop", [pod_move(violation="\x1b[2J")], [stay(message="[red]\x1b[2J\nforged")]))
    assert "[red]\\x1b[2J\\nforged" in shown
    assert "\x1b" not in shown


def test_a_move_whose_end_is_unknown_is_not_said_to_have_happened():
    unknown = pod_move(status={"phase": "Unknown", "outcome": "Unknown"})
    assert "began to move web-1 from a1" in history_text.in_one_sentence(unknown)
