"""How long a live run waits for what, in seconds. All follow from the one that the user sets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timeouts:
    ready: float  # For a replacement.

    @property
    def patience(self) -> float:
        """For what should pass within moments, such as a budget's status catching up."""
        return min(max(self.ready, 5.0), 30.0)

    @property
    def blind(self) -> float:
        """For the API server to be back."""
        return min(max(self.ready, 30.0), 120.0)
