"""Tells how upstream is run. Its dry run, suspension and schedule are set outside its policy, partly by its flags."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any

from resettle.model.durations import parse_duration
from resettle.policy.schedule import parse_cron, parse_time_zone
from resettle.policy.upstream.shared import TEMPLATE, Native
from resettle.policy.warnings import GIVE_A_SCHEDULE, ONLY_FOR_SCHEDULES, READ_AS_DRY_RUN
from resettle.wording import listed

_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)")
_MOST_SHOWN = 20

_TRUE = ("1", "t", "T", "true", "TRUE", "True")
_FALSE = ("0", "f", "F", "false", "FALSE", "False")
# These take a value only after =. Every other flag also takes the next word.
_BOOLEAN = re.compile(
    "dry-run|help|leader-elect|disable-.*|enable-.*|permit-.*|otel-fallback-.*|log-.*-split-stream|"
    "(also)?logtostderr|skip-.*|one-output|add-dir-header"
)
# What Kubernetes, a shell, Flux or a template fills in later.
_PLACEHOLDER = re.compile(r"[$`]|\{\{|" + TEMPLATE)
DRY_RUN = re.compile(r"dry[-_]?run", re.IGNORECASE)
POLICY_FLAG = re.compile("--policy[-_]config[-_]file")
_PROGRAM = re.compile(r"[\w-]*descheduler[\w-]*")
_SHELLS = ("sh", "bash", "ash", "dash", "zsh")
_SHELL_SEPARATORS = ";&|\n"
_LONGEST_SCRIPT = 100_000


@dataclass(frozen=True)
class Running:
    dry_run: bool = False
    suspend: bool = False
    schedule: str | None = None
    time_zone: str | None = None
    # Each is a reason why upstream might evict nothing, and so makes this a dry run.
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __or__(self, other: "Running") -> "Running":
        """Return what both tell of one descheduler."""
        return Running(
            self.dry_run or other.dry_run,
            self.suspend or other.suspend,
            self.schedule or other.schedule,
            self.time_zone or other.time_zone,
            _first_few(self.doubts + other.doubts),
            _first_few(self.notes + other.notes),
        )

    @property
    def is_dry_run(self) -> bool:
        return self.dry_run or bool(self.doubts)

    def native(self) -> Native:
        return {
            "dryRun": self.is_dry_run,
            "suspend": self.suspend,
            "schedule": self.schedule,
            "timeZone": self.time_zone or "UTC",
        }

    def warnings(self) -> list[str]:
        return [*(f"{doubt} {READ_AS_DRY_RUN}" for doubt in self.doubts), *self.notes]

    def as_doubt(self, label: str) -> "Running":
        """Return what follows for a policy that this may or may not run."""
        if self.dry_run or self.suspend:
            state = "is in dry run" if self.dry_run else "is suspended"
            return doubted(f"{label} {state}, and may be what runs this policy.")
        return Running(doubts=self.doubts)


def _first_few(sentences: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sentences))[:_MOST_SHOWN]


def joined(parts: Iterable[Running]) -> Running:
    return reduce(or_, parts, Running())


def doubted(*causes: str) -> Running:
    return Running(doubts=causes)


def noted(*notes: str) -> Running:
    return Running(notes=notes)


def suspension(value: Any, label: str) -> Running:
    """Return what a field named suspend says. A chart renders the text "true" as the boolean."""
    word = str(value).lower()
    if word == "true":
        return Running(suspend=True)
    if word in ("false", "none", ""):
        return Running()
    return doubted(f"{label} has suspend: {str(value)[:60]}, which may mean true.")


def unscheduled(cause: str) -> Running:
    return noted(f"The schedule is not carried over: {cause}. {GIVE_A_SCHEDULE}")


def every(interval: str) -> Running:
    try:
        minutes = parse_duration(interval) / 60
    except ValueError as error:
        return unscheduled(str(error))
    if minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30):
        return Running(schedule=f"*/{minutes:.0f} * * * *")
    if minutes / 60 in (1, 2, 3, 4, 6, 8, 12):
        return Running(schedule=f"0 */{minutes / 60:.0f} * * *")
    if minutes == 24 * 60:
        return Running(schedule="@daily")
    if minutes == 7 * 24 * 60:
        return Running(schedule="@weekly")
    return unscheduled(f"cron has no step of {interval}")


def on_schedule(schedule: str, time_zone: str) -> Running:
    """Read a CronJob's schedule, in every form that Kubernetes has taken."""
    if prefixed := _ZONE_PREFIX.fullmatch(schedule.strip()):
        time_zone, schedule = prefixed.groups()
    if schedule.startswith("@every "):
        return every(schedule.removeprefix("@every ").strip())
    try:
        fields = parse_cron(schedule).split()
    except ValueError as error:
        return unscheduled(str(error)) | _in_zone(time_zone)
    zone = _in_zone(time_zone)
    # In the wrong zone, evictions that were meant for the night could come at noon.
    if zone.notes and fields[1:] != ["*"] * 4:
        return zone | unscheduled(f"{schedule[:60]!r} depends on the time zone")
    return Running(schedule=schedule) | zone


def _in_zone(name: str) -> Running:
    try:
        parse_time_zone(name or "UTC")
    except ValueError as error:
        return noted(f"The time zone is not carried over, so UTC applies: {error}. {ONLY_FOR_SCHEDULES}")
    return Running(time_zone=name or None)


def agreed(labelled: Sequence[tuple[str, Running]]) -> Running:
    """Return what follows from all the workloads that run one policy."""
    together = joined(running for _, running in labelled)
    names = listed(label for label, _ in labelled)
    if len({running.dry_run for _, running in labelled}) > 1:
        together |= doubted(f"{names} run this policy, and only some are in dry run.")
    if len({running.suspend for _, running in labelled}) > 1:
        together = replace(together, suspend=False) | doubted(f"{names} run this policy, and only some are suspended.")
    if len({(running.schedule, running.time_zone or "UTC") for _, running in labelled if running.schedule}) > 1:
        together = replace(together, schedule=None, time_zone=None) | unscheduled(f"{names} have different ones")
    return together


@dataclass
class Flags:
    values: dict[str, str] = field(default_factory=dict)
    # Each completes a sentence about whatever has this command line.
    doubts: list[str] = field(default_factory=list)

    @property
    def interval(self) -> str:
        """Return the interval, which is empty if upstream runs only once."""
        given = self.values.get("descheduling-interval", "")
        return "" if re.fullmatch("(0+[a-z]*)+", given) else given

    def running(self, label: str) -> Running:
        given = self.values.get("dry-run", "false")
        doubts = list(self.doubts)
        if given not in _TRUE + _FALSE:
            doubts.append(f"has --dry-run={given[:60]}, which may mean true")
        return Running(dry_run=given in _TRUE) | doubted(*(f"{label} {doubt}." for doubt in doubts))


def read_command_line(words: list[str]) -> Flags:
    """Read a container's command and args as Go's pflag does, also if a shell or a wrapper starts upstream."""
    script = _script(words)
    if script is None:
        return _read_command(words)
    starts = [command for command in _commands(script) if _arguments(command) is not None]
    if len(starts) != 1:
        return Flags(doubts=["runs a shell script in which the descheduler's flags cannot be told"])
    flags = _read_command(starts[0])
    # A shell does not pass the words after its script on by itself.
    for word in words[words.index(script) + 1 :]:
        _check_stray(word, flags)
    return flags


def _basename(path: str) -> str:
    return path.rpartition("/")[2]


def _script(words: list[str]) -> str | None:
    """Return what follows sh -c, bash -euc and the like."""
    in_shell = False
    has_option = False
    for word in words:
        if _basename(word) in _SHELLS:
            in_shell = True
        elif in_shell and re.fullmatch("-[a-z]+", word) and "c" in word:
            has_option = True
        elif has_option and not word.startswith("-"):
            return word
    return None


def _commands(script: str) -> list[list[str]]:
    """Return the words of each simple command, or no commands if the script cannot be split."""
    if len(script) > _LONGEST_SCRIPT:
        return []
    # shlex would take a comment's line end with it, and does not join continued lines.
    text = re.sub(r"(?m)^[ \t]*#.*", "", script).replace("\\\n", "")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_SHELL_SEPARATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    runs = groupby(words, key=lambda word: bool(word) and not word.strip(_SHELL_SEPARATORS))
    commands = [_before_comment(list(run)) for is_separator, run in runs if not is_separator]
    return [command for command in commands if command and command[0] not in ("echo", "printf")]


def _before_comment(words: list[str]) -> list[str]:
    end = next((index for index, word in enumerate(words) if word.startswith("#")), None)
    return words[:end]


def _arguments(words: list[str]) -> list[str] | None:
    """Return the words after the descheduler's own name, which may follow that of a program such as timeout."""
    for index, word in enumerate(words):
        if word.startswith("--") and word != "--":
            return None
        if _PROGRAM.fullmatch(_basename(word)):
            return words[index + 1 :]
    return None


def _read_command(words: list[str]) -> Flags:
    arguments = _arguments(words)
    if arguments is not None:
        return _read_flags(arguments)
    flags = _read_flags(words)
    # With flags alone, the image names the program.
    if words and not words[0].startswith("-"):
        flags.doubts.append(f"starts {words[0][:60]}, which may add --dry-run")
    return flags


def _read_flags(words: list[str]) -> Flags:
    flags = Flags()
    rest = iter(words)
    for word in rest:
        if word == "--":
            for ignored in rest:
                _check_stray(ignored, flags)
            break
        name, has_value, value = word.partition("=")
        # Kubernetes' programs read _ in a flag's name as -.
        name = name.removeprefix("--").replace("_", "-")
        if word == "-v":
            name = "v"
        elif not word.startswith("--") or _PLACEHOLDER.search(name) or (DRY_RUN.search(name) and name != "dry-run"):
            _check_stray(word, flags)
            continue
        if not has_value:
            value = "true" if _BOOLEAN.fullmatch(name) else next(rest, "")
        if value.startswith("-") or " -" in value:
            _check_stray(value, flags)
        flags.values[name] = value
    return flags


def _check_stray(word: str, flags: Flags) -> None:
    """Add a doubt if a word that pflag would not take as a flag may be meant as --dry-run."""
    if DRY_RUN.search(word):
        flags.doubts.append(f"has {word[:60]!r}, which is not how upstream takes --dry-run, but may be meant so")
    elif _PLACEHOLDER.search(word):
        flags.doubts.append(f"has {word[:60]}, which may stand for --dry-run")
