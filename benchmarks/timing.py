"""Times whole commands."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float


def cost_of(command, output=os.devnull):
    started = time.monotonic()
    with open(output, "wb") as stream:  # noqa: PTH123 - also takes os.devnull
        process = subprocess.Popen([str(word) for word in command], stdout=stream, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This ended with status {process.returncode}: {' '.join(process.args)}")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
