"""Writes a report's second line, which says what to do next, with a command to paste where there is one."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from resettle.report import phrases
from resettle.report.value import DrainResult, Remedy, Report
from resettle.wording import counted, listed

_AFTER_A_RUN = {
    "Halted": "Look into that before you run it again.",
    "Stopped": "Run it again to go on.",
    "Failed": "Run it again once that is put right.",
}
_PRESETS_FOR_ADVICE = {"UnevenZones": "zone-came-back", "RoomCanBeMade": "make-room"}
# A longer command is left to the remedy's own entry.
_LONGEST_OVERRIDES = 100


class Invocation(NamedTuple):
    """Holds the options of the command that made the report, so that a pasted command means the same."""

    policy: tuple[str, ...] | None = None  # This is None where no command can repeat the run, as for the operator's.
    overrides: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()  # These hold under any policy.
    cluster: tuple[str, ...] = ()  # kubectl takes these too.
    home: tuple[str, ...] = ()  # This names the operator's namespace.
    files: tuple[str, ...] = ()  # These stand in for a cluster.
    to_evict: tuple[str, ...] = ("--evict",)

    def plan(self, remedy: Remedy) -> str:
        """Return a dry run, so that the user sees what a remedy does before any pod moves."""
        paths = {override.partition("=")[0] for override in remedy.overrides}
        kept = [override for override in self.overrides if override.partition("=")[0] not in paths]
        # That option would win over the remedy.
        policy = [word for word in self.policy or () if word != "--no-surge" or "surge.enabled" not in paths]
        return self.command("plan", [*self.files, *policy], *_as_options([*kept, *remedy.overrides]))

    def again(self, name: str, *more: str) -> str:
        """Return a command with the same policy, for a live cluster."""
        return self.command(name, self.policy or (), *_as_options(self.overrides), *more)

    def command(self, name: str, policy: Iterable[str], *more: str) -> str:
        return shlex.join(["resettle", name, *self.cluster, *self.home, *policy, *self.scope, *more])

    def on_cluster(self, command: str) -> str:
        options = (*self.cluster, *self.home) if command.startswith("resettle ") else self.cluster
        return f"{command} {shlex.join(options)}".rstrip()


# A format that is passed on to others has no command line.
NO_INVOCATION = Invocation()


def _as_options(overrides: Iterable[str]) -> list[str]:
    return [word for override in overrides for word in ("--set", override)]


class Step(NamedTuple):
    words: str
    command: str = ""

    @property
    def before_command(self) -> str:
        return f"{self.words.removesuffix('.')}:" if self.command else self.words

    def __str__(self) -> str:
        return f"{self.before_command} {self.command}" if self.command else self.words


def next_step(report: Report, given: Invocation = NO_INVOCATION) -> Step:
    if report.damage:
        workload = shlex.quote(f"{report.damage[0].namespace}/{report.damage[0].workload}")
        return Step("Find out why the new pods do not run.", given.on_cluster(f"resettle history {workload}"))
    if report.run and is_ending_told(report):
        if report.freeze and report.freeze.reason == "Paused":
            return Step(f"{phrases.ending(report.run)} To end the pause.", given.on_cluster("resettle pause --end"))
        return Step(f"{phrases.ending(report.run)} {_AFTER_A_RUN[report.run.result]}")
    if report.drain:
        return _after_drain(report, report.drain, given)
    if report.drained:
        command = shlex.join(["resettle", "drain", *report.drained, "--dry-run", *given.files])
        return Step("Nothing was evicted. To see a drain with no downtime.", given.on_cluster(command))
    if report.freeze and report.summary.blocked:
        if report.freeze.reason == "Paused":
            return Step("Wait for the pause to end, or end it.", given.on_cluster("resettle pause --end"))
        return Step("Run it again when moves may start, or change the policy's windows and freezes.")
    if report.summary.moves and not report.run:
        return _to_make_moves(given)
    if report.remedies:
        return _to_free(report.remedies, given)
    if "Waiting" in report.summary.by_reason:
        return Step("Run again if a pod is still Pending in a while.")
    if report.summary.blocked and report.summary.blocked_moves != 0:
        return Step("No setting would free these pods. The list below says why each stays.")
    return _when_none_is_blocked(report, given)


def is_ending_told(report: Report) -> bool:
    """Return whether the next step says how the run ended."""
    return report.run is not None and report.run.result != "Completed" and not report.damage


def _to_make_moves(given: Invocation) -> Step:
    if given.policy is None:
        return Step("Nothing was evicted. To make these moves, run the same policy with dryRun: false or --evict.")
    if given.files:
        # A pasted command must not evict pods from a cluster that the report is not about.
        return Step("Nothing was evicted. To plan the same on your own cluster.", given.again("plan"))
    return Step("Nothing was evicted. To make these moves.", given.again("run", *given.to_evict))


def _to_free(remedies: list[Remedy], given: Invocation) -> Step:
    remedy = next((each for each in remedies if each.freed), remedies[0])
    words = " ".join(filter(None, (remedy.cause, remedy.message, phrases.given_up(remedy, most=3))))
    if given.policy is not None and 0 < len("".join(remedy.overrides)) <= _LONGEST_OVERRIDES:
        return Step(f"{words} To try that.", given.plan(remedy))
    return Step(words)


def _when_none_is_blocked(report: Report, given: Invocation) -> Step:
    if (idle := report.idle) and (idle.next_step or report.summary.moves):
        words = f"{idle.message} {idle.next_step}".strip() if report.summary.moves else idle.next_step
        return Step(words, idle.command and given.on_cluster(idle.command))
    if emptied := [name for goal in report.goals for name in goal.emptied]:
        words = f"You can remove {listed(emptied)} once the last pods there have terminated."
        if "underusedNodes" in report.summary.by_strategy:
            words += " Until then, the scheduler prefers an empty node for new pods."
        return Step(words)
    if report.run and report.run.taken_back:
        return Step("Read below why the surges were taken back.")
    for advice in report.advice:
        if preset := _PRESETS_FOR_ADVICE.get(advice.code):
            return Step("To see the moves that would help.", given.command("plan", [*given.files, "--preset", preset]))
    if report.advice:
        problems = counted(report.summary.advice, "other problem")
        return Step(f"No move is left to make. The advice below names {problems}.")
    return Step("There is nothing more to do.")


def _after_drain(report: Report, drain: DrainResult, given: Invocation) -> Step:
    if report.freeze and not report.run:
        return Step(f"To drain all the same, add {' '.join(drain.flags or ['--ignore-pause'])}.")
    if drain.empty == report.drained and not report.run:
        return Step("Nothing was evicted. To drain, run the same command without --dry-run.")
    if drain.empty == report.drained:
        if not drain.cordoned:
            return Step("There is nothing more to do.")
        return Step("To let pods in again.", given.on_cluster(shlex.join(["kubectl", "uncordon", *drain.cordoned])))
    sentences = []
    if drain.flags:
        sentences.append(f"To move all, add {' '.join(drain.flags)}.")
    elif remedies := [remedy for remedy in report.remedies if not remedy.setting]:
        sentences.append(_to_free(remedies, NO_INVOCATION).words)
    if drain.terminating:
        sentences.append(f"To stop waiting for {listed(drain.terminating)}, add --skip-wait-for-delete-timeout.")
    if report.summary.moves and not report.run:
        sentences.append(f"To move the other {counted(report.summary.moves, 'pod')}, add --skip-blocked.")
    return Step(" ".join(sentences) or "Run the same command again to go on.")
