"""Reads upstream's command line as Go's pflag does, also where a shell or another program starts it."""

import re
import shlex
from dataclasses import dataclass, field
from itertools import groupby

from resettle.policy.upstream.running import Running, doubted
from resettle.policy.upstream.shared import TEMPLATE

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


@dataclass
class Flags:
    values: dict[str, str] = field(default_factory=dict)
    # Each completes a sentence about whatever has this command line.
    doubts: list[str] = field(default_factory=list)

    @property
    def interval(self) -> str:
        """Empty if upstream runs only once."""
        given = self.values.get("descheduling-interval", "")
        return "" if re.fullmatch("(0+[a-z]*)+", given) else given

    def running(self, label: str) -> Running:
        given = self.values.get("dry-run", "false")
        doubts = list(self.doubts)
        if given not in _TRUE + _FALSE:
            doubts.append(f"has --dry-run={given[:60]}, which may mean true")
        return Running(dry_run=given in _TRUE) | doubted(*(f"{label} {doubt}." for doubt in doubts))


def read_command_line(words: list[str]) -> Flags:
    """`words` are a container's command and then its args."""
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
    """What follows sh -c, bash -euc and the like."""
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
    """The words of each simple command. None, if the script cannot be split."""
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
    """The words after the descheduler's own name, which may follow that of a program such as timeout."""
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
    """For a word that pflag would not take as a flag."""
    if DRY_RUN.search(word):
        flags.doubts.append(f"has {word[:60]!r}, which is not how upstream takes --dry-run, but may be meant so")
    elif _PLACEHOLDER.search(word):
        flags.doubts.append(f"has {word[:60]}, which may stand for --dry-run")
