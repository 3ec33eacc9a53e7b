"""One line for each decision, as text or JSON, on standard error."""

import json
import logging
import time
from datetime import UTC, datetime
from typing import Any, Literal

from resettle.wording import printable

_QUIET_SECONDS = 60
_REMEMBERED = 256


def fields(**values: object) -> dict[str, Any]:
    """For a logging call's `extra`."""
    return {"fields": values}


class Lines(logging.Formatter):
    """kopf's formatters name their fields otherwise, and would let a cluster's text break a line."""

    def __init__(self, style: Literal["text", "json"]) -> None:
        super().__init__()
        self._as_json = style == "json"

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        more = dict(getattr(record, "fields", {}))
        if record.exc_info:
            more["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps({"time": when, "level": record.levelname.lower(), "message": record.getMessage()} | more)
        pairs = (f"{key}={value}" for key, value in more.items())
        return printable(" ".join([when, f"{record.levelname:7}", record.getMessage(), *pairs]))


class Repeats(logging.Filter):
    """Lets the same warning through once a minute, so that an outage does not fill the log."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[tuple[str, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        key = (record.getMessage(), str(getattr(record, "fields", "")))
        now = time.monotonic()
        if now - self._shown.get(key, -_QUIET_SECONDS) < _QUIET_SECONDS:
            return False
        if len(self._shown) >= _REMEMBERED:
            self._shown = {}
        self._shown[key] = now
        return True


def set_up(style: Literal["text", "json"]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(style))
    handler.addFilter(Repeats())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("resettle").setLevel(logging.INFO)
    # kopf logs each retry as an error. `main` reports a broken watch, once.
    logging.getLogger("kopf").setLevel(logging.CRITICAL)
