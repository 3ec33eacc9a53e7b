"""The pause of the whole cluster. It is an annotation on a namespace, since every run watches those already."""

import msgspec

from resettle.model.meta import YEARS, Record, Time
from resettle.wording import show_time

# The runs of a cluster keep their Lease in the operator's namespace or in one of these.
USUAL_NAMESPACE = "resettle"
WITH_NO_OPERATOR = "kube-system"  # Every cluster has this namespace, and tenants cannot write there.


class Pause(Record, frozen=True, kw_only=True):
    until: Time
    by: str = ""
    reason: str = ""

    def __str__(self) -> str:
        by = f" by {self.by}" if self.by else ""
        why = f" ({self.reason})" if self.reason else ""
        return f"paused{by} until {show_time(self.until)}{why}"

    @staticmethod
    def parse(text: str) -> "Pause":
        """Raise ValueError if the annotation cannot be read."""
        try:
            pause = msgspec.json.decode(text, type=Pause)
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from None
        if pause.until.year not in YEARS:
            raise ValueError(f"it ends in the year {pause.until.year}")
        return pause


def pause_namespaces(home: str) -> list[str]:
    """Every run reads kube-system, whatever its home. No other namespace counts, as it may be a tenant's."""
    return list(dict.fromkeys([home, WITH_NO_OPERATOR]))
