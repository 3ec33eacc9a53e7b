"""The only place where the executor reads the time, so that a test can give it another clock."""

import time
from datetime import UTC, datetime


class Clock:
    def monotonic(self) -> float:
        """For time-outs, in seconds."""
        return time.monotonic()

    def now(self) -> datetime:
        """For reports, and for comparing with the cluster's timestamps."""
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
