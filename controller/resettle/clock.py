"""The only place where moves and runs read the time, so that a test can give them another clock."""

import time
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from typing import Any


class Clock:
    def monotonic(self) -> float:
        """Return seconds for the time-outs that end with this process."""
        return time.monotonic()

    def now(self) -> datetime:
        """Return the time for records, and for comparing with the cluster's timestamps."""
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait_for(self, future: Future[Any], seconds: float) -> bool:
        """Return whether the work is done, after at most this long."""
        return not wait([future], seconds).not_done
