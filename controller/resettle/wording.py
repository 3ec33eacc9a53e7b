"""Small helpers for the sentences in reports and errors."""

import difflib
import re
from collections.abc import Iterable
from datetime import UTC, datetime

# Control characters, and the ones that reorder or break text, would let a name redraw a terminal or forge a log line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Iterable[str], most: int = 3) -> str:
    """'a, b and c', or 'a, b, c and 7 more'."""
    items = list(names)
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalized(text: str) -> str:
    """Unlike str.capitalize, it leaves the other letters alone, and the product's name too."""
    return text if text.startswith("resettle") else text[:1].upper() + text[1:]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    spellings = {option.lower(): option for option in known}
    close = difflib.get_close_matches(word[:100].lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]}?" if close else ""


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def show_time(moment: datetime) -> str:
    """Leave the seconds out where there are none."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}".removesuffix(":00") + " UTC"
