"""Compares the model with the real scheduler on seeded random clusters. Exits with 1 if they differ at all."""

import argparse
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import msgspec

from tests.agreement.faults import FIELD_FAULTS, PLUGIN_FAULTS
from tests.agreement.observing import Recording, observe_random
from tests.agreement.replay import replay
from tests.agreement.summary import figures
from tests.support import binaries
from tests.support.control_plane import Plane

_MOST_SHOWN = 40


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.agreement", description=__doc__)
    parser.add_argument("--placements", type=int, default=5000, help="go on until this many pods were placed")
    parser.add_argument("--seed", type=int, default=0, help="of the first cluster")
    parser.add_argument("--nodes", type=int, help="in each cluster; 6 to 24 unless set")
    parser.add_argument("--pods", type=int, default=70, help="that wait in each cluster")
    parser.add_argument("--keep", type=Path, help="a folder for recordings; those already there are replayed")
    parser.add_argument("--faults", action="store_true", help="also fail unless every break of the model is noticed")
    return parser.parse_args()


def _recording(plane, seed, given):
    path = given.keep and given.keep / f"seed-{seed}-nodes-{given.nodes or 'few'}-pods-{given.pods}.json"
    if path and path.exists():
        return msgspec.json.decode(path.read_bytes(), type=Recording)
    recording = observe_random(plane(), seed, size=given.nodes, waiting=given.pods)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(recording))
    return recording


def main():
    given = _arguments()
    recordings = []
    comparisons = []
    with ExitStack() as stack:
        plane = cache(lambda: stack.enter_context(Plane()))
        placed = 0
        while placed < given.placements:
            seed = given.seed + len(recordings)
            print(f"{placed} placed; now seed {seed}", file=sys.stderr)
            recordings.append(_recording(plane, seed, given))
            comparisons += replay(recordings[-1])
            placed = sum(bool(each.attempt.node) for each in comparisons)
    differing = [each for each in comparisons if each.differences]
    for each in differing[:_MOST_SHOWN]:
        print(each)
    versions = sorted({"{}.{}".format(*each.snapshot["kubernetesVersion"]) for each in recordings})
    for name, value in [("Kubernetes", ", ".join(versions)), ("clusters", len(recordings)), *figures(comparisons)]:
        print(f"{name:48}{value}")
    if differing or not given.faults:
        return bool(differing)
    faults = PLUGIN_FAULTS + FIELD_FAULTS
    missed = [fault.name for fault in faults if not fault.noticed(recordings)]
    print(f"{'faults noticed':48}{len(faults) - len(missed)} of {len(faults)}", *missed, sep="\n  missed: ")
    return bool(missed)


if __name__ == "__main__":
    try:
        sys.exit(int(main()))
    except binaries.Missing as missing:
        sys.exit(f"Cannot compare: {missing}")
