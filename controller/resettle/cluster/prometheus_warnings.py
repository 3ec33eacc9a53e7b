"""Which of the remarks that come with a query's result put it in doubt.

Their level does not tell. Some of the level "PromQL info" report dropped samples, and Thanos and Prometheus 2 list
every level under `warnings`, beside the stores that did not answer. The texts are from Prometheus's util/annotations.
"""

import re

_LEVEL = re.compile(r"^PromQL (info|warning): ")
# Every sample went into the result.
_HARMLESS = (
    "metric might not be a counter",
    "input to histogram_quantile needed to be fixed for monotonicity",
    "mismatched custom buckets were reconciled",
    "ratio value should be between -1 and 1",
    "sort is ineffective for range queries",
)
_SAMPLES_DROPPED = (
    "ignored histogram",
    "incompatible sample types encountered",
    "input to histogram_quantile has NaN observations",
    "input to histogram_fraction has NaN observations",
)


def doubts(warnings: list[str], infos: list[str]) -> list[str]:
    """A warning counts unless it is known to be harmless, and an info only if it is known not to be."""
    serious_warnings = [text for text in warnings if not _says(text, _HARMLESS)]
    serious_infos = [text for text in infos if _says(text, _SAMPLES_DROPPED)]
    return serious_warnings + serious_infos


def _says(text: str, beginnings: tuple[str, ...]) -> bool:
    return _LEVEL.sub("", text).startswith(beginnings)
