"""Waits for the moves that an earlier run left under way, before a live run adds its own."""

from datetime import datetime, timedelta
from typing import Literal

from resettle.cluster.client.api import Api
from resettle.cluster.lookups import find_pod, is_short
from resettle.operator.memory import Intent

# The API server gives up on a request after a minute. Until then, one that got no answer may still go through.
IN_DOUBT = timedelta(seconds=60)
# What kept the operator away may have held the replacement up too, so it gets a moment more.
_LAST_CHANCE = timedelta(seconds=30)

# NotEvicted: the request was never sent, or was refused. Left: it was granted, and there is no more to learn.
Ending = Literal["NotEvicted", "Left", "NeverReady"]


class Unfinished:
    def __init__(self, intent: Intent, wait_timeout: timedelta, now: datetime) -> None:
        self.intent = intent
        self._wait_timeout = wait_timeout
        self._ready_by = max(intent.at + wait_timeout, now + min(wait_timeout, _LAST_CHANCE))

    def look(self, api: Api, now: datetime) -> Ending | None:
        """None while the move may still be under way."""
        intent = self.intent
        pod = find_pod(api, intent.namespace, intent.pod, intent.uid)
        if pod and pod.ends:
            self._ready_by = now + self._wait_timeout
            return "Left" if now > pod.ends + self._wait_timeout else None
        if pod:
            return "NotEvicted" if now > intent.at + IN_DOUBT else None
        if not is_short(api, intent.namespace, intent.workload):
            return "Left"
        return "NeverReady" if now > self._ready_by else None
