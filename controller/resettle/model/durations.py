"""Durations in Go's notation, which Kubernetes uses, plus days."""

import re
from functools import lru_cache

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d)"
DURATION_PATTERN = rf"^\+?(0|({_PART})+)$"
_LONGEST = 100 * 365 * 86400


@lru_cache(64)
def parse_duration(text: str) -> float:
    """The duration in seconds."""
    if len(text) > 64 or not re.fullmatch(DURATION_PATTERN, text):
        raise ValueError(f"{text[:64]!r} is not a duration such as 30s, 5m or 1h30m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
    if seconds > _LONGEST:
        raise ValueError(f"{text!r} is longer than 100 years")
    return seconds


def show_duration(seconds: float) -> str:
    """The two largest units, such as 1h30m."""
    if seconds < 1:
        return f"{max(seconds, 0):.2g}s"
    parts: list[str] = []
    left = int(seconds)
    for unit in "dhms":
        number, left = divmod(left, int(_SECONDS[unit]))
        if number or parts:
            parts.append(f"{number}{unit}" if number else "")
    return "".join(parts[:2])
