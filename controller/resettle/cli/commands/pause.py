"""`pause`: keeps every policy and every run from starting a move, ends that, or says whether it holds."""

import math
from datetime import UTC, datetime

from resettle.cli.sources import Source, duration
from resettle.errors import InputError
from resettle.model.pause import WITH_NO_OPERATOR
from resettle.moves.home import Home, find_home
from resettle.moves.pausing import begin_pause, end_pause, read_pause
from resettle.report.refusals import obstacle_alone, sentence
from resettle.wording import printable

_LONGEST_REASON = 200


def pause(source: Source, length: str | None, reason: str | None, end: bool) -> None:
    if end and (length is not None or reason is not None):
        raise InputError("--end goes with neither --for nor --reason.")
    if reason is not None and length is None:
        raise InputError("A pause ends by itself, so say when, as with --for 2h.")
    if len(reason or "") > _LONGEST_REASON:
        raise InputError(f"--reason is longer than {_LONGEST_REASON} characters.")
    seconds = None if length is None else duration("--for", length)
    home = find_home(source.api, source.operator_namespace)
    if seconds:
        _begin(home, seconds, printable(reason or "").strip())
        return
    home.require_certain("A pause may be kept there")
    present = read_pause(home)
    if end:
        end_pause(home)
        print("The pause has ended." if present else "resettle was not paused.")
    else:
        print(printable(sentence(present)) if present else "resettle is not paused. To pause: resettle pause --for 2h")


def _begin(home: Home, seconds: float, reason: str) -> None:
    until = datetime.fromtimestamp(math.ceil(datetime.now(UTC).timestamp() + seconds), UTC)
    namespace = begin_pause(home, until, reason)
    if present := read_pause(home):
        print(printable(obstacle_alone(present)))
    if namespace is None:
        print("That pause was there already, and lasts longer. To shorten it, end it first: resettle pause --end")
        return
    print("No move starts until then, and surges under way are taken back. To end it: resettle pause --end")
    if namespace != WITH_NO_OPERATOR:
        print(f"{WITH_NO_OPERATOR} could not be annotated, so this holds for the runs whose Lease is in {namespace}.")
