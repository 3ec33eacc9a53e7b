"""Kubernetes resource quantities, as whole numbers: millicores for cpu, units for the rest."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float
Resources = dict[str, int]

_SUFFIXES = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_SUFFIXES |= {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_FORM = re.compile(r"([+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40}))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]?))", re.A)
# Keeps sums and percentages inside 64 bits. No node has 8 PiB of anything.
_LARGEST = 2**53


@lru_cache(maxsize=8192, typed=True)
def parse_quantity(quantity: Quantity) -> Fraction:
    found = _FORM.fullmatch(str(quantity).strip())
    if not found:
        raise ValueError(f"{str(quantity)[:60]!r} is not a quantity such as 500m, 2 or 1.5Gi")
    number, exponent, suffix = found.groups()
    scale = Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix]
    return Fraction(number) * scale


def whole(resource: str, value: Fraction) -> int:
    """Rounds up, as the scheduler does."""
    if resource == "cpu":
        value *= 1000
    return max(0, min(_LARGEST, math.ceil(value)))


@lru_cache(maxsize=8192, typed=True)
def amount(resource: str, quantity: Quantity) -> int:
    return whole(resource, parse_quantity(quantity))


def amounts(quantities: Mapping[str, Quantity]) -> Resources:
    return {resource: amount(resource, quantity) for resource, quantity in quantities.items()}


def check_quantities(*lists: Mapping[str, Quantity]) -> None:
    for quantities in lists:
        for quantity in quantities.values():
            parse_quantity(quantity)


def show_amount(resource: str, value: float) -> str:
    if resource == "cpu":
        return f"{value / 1000:g}" if value % 1000 == 0 else f"{value:.0f}m"
    if resource.endswith(("memory", "storage")) or "hugepages-" in resource:
        for suffix in ("Ti", "Gi", "Mi", "Ki"):
            if value >= _SUFFIXES[suffix]:
                return f"{round(value / int(_SUFFIXES[suffix]), 1):g}{suffix}"
    return f"{value:g}"
