"""What the cron loop, the worker and a run's supervisor share."""

import threading
from dataclasses import dataclass

from resettle.cluster.client.api import Api
from resettle.cluster.resources.memory import MemoryMap
from resettle.operator.announcer import Announcer
from resettle.operator.election import Elector
from resettle.operator.metrics import Metrics
from resettle.operator.policies import Policies


@dataclass(frozen=True)
class Services:
    api: Api
    namespace: str
    memory_map: MemoryMap
    policies: Policies
    elector: Elector
    announcer: Announcer
    metrics: Metrics
    stopping: threading.Event
    changed: threading.Event  # Has the cron loop read the policies again.
