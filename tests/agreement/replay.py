"""Puts a recording's pods to the model, in the scheduler's order, and compares the answers."""

import json
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.snapshot import Snapshot
from resettle.policy.scheduler_config import load_scheduler_config
from resettle.scheduler.plugins.volume_binding import DEFAULT_SHAPE
from resettle.scheduler.scheduler import Placement, Scheduler
from tests.agreement.trace import Attempt


@dataclass
class Comparison:
    recording: str
    attempt: Attempt
    placement: Placement
    feasible: set[str]
    best: set[str]
    winners: set[str]
    sampled: bool
    differences: list[str]

    def __str__(self):
        return f"{self.recording}, {self.attempt.pod}: {'; '.join(self.differences)}"


def model_of(recording):
    given = recording.snapshot
    snapshot = Snapshot(
        datetime.fromisoformat(given["takenAt"]), tuple(given["kubernetesVersion"]), set(given["kinds"])
    )
    snapshot.patch = given["kubernetesPatch"]
    builder = SnapshotBuilder(snapshot)
    for each in given["items"]:
        builder.add_plain(KINDS[each["kind"]], each)
    settings, _ = load_scheduler_config(json.dumps(recording.configuration).encode(), recording.name)
    if recording.scores_capacity:
        settings = settings.model_copy(update={"profiles": list(map(_scoring_capacity, settings.profiles))})
    return Scheduler(snapshot, settings)


def _scoring_capacity(profile):
    """As the model takes a profile on a version that has the gate on by default."""
    return profile.model_copy(update={"storage_capacity_shape": profile.storage_capacity_shape or DEFAULT_SHAPE})


def replay(recording):
    """One model follows all the placements, as it follows a plan's moves."""
    scheduler = model_of(recording)
    for attempt in recording.attempts:
        pod = scheduler.state.snapshot.pods[attempt.pod]
        if not pod.nominated:  # These are scenery, made to fit nowhere.
            yield _compare(recording.name, scheduler, pod, attempt)
        if attempt.node:
            scheduler.state.add(replace(pod, node=attempt.node))


def disagreements(recordings):
    return (str(each) for recording in recordings for each in replay(recording) if each.differences)


def _compare(name, scheduler, pod, attempt):
    placement = scheduler.place(pod)
    nodes = scheduler.nodes
    real = attempt.feasible
    feasible = set(nodes.named(placement.feasible))
    best = set(nodes.named(placement.best))
    winners = set(nodes.named(placement.winners))
    sample = scheduler.sample_size(pod)
    sampled = len(feasible) > sample
    differences = []
    for node in sorted(real - feasible)[:3]:
        whys = [f"{each.plugin}: {each.why}" for each in placement.filters if not each.allowed[nodes.index[node]]]
        differences.append(f"only the model refuses {node} ({', '.join(whys)})")
    if sampled and len(real) != sample:
        differences.append(f"the scheduler scored {len(real)} nodes, not {sample}")
    if not sampled and feasible - real:
        differences.append(f"only the scheduler refuses {sorted(feasible - real)} ({attempt.refusal or 'others fit'})")
    if attempt.scores and not differences:
        differences += _score_differences(scheduler, pod, attempt)
    if attempt.node and attempt.node not in winners:
        differences.append(f"it landed on {attempt.node}, which is not among {len(winners)} winners")
    return Comparison(name, attempt, placement, feasible, best, winners, sampled, differences)


def _score_differences(scheduler, pod, attempt):
    """A plugin that gives every node the same may say so or keep silent, so a common offset does not count."""
    names = sorted(attempt.feasible)
    ours = scheduler.scores(pod, np.array([scheduler.nodes.index[name] for name in names]))
    for plugin in sorted(ours.keys() | attempt.scores.keys()):
        real = np.array([attempt.scores.get(plugin, {}).get(name, 0) for name in names])
        model = ours.get(plugin, np.zeros_like(real))
        if np.ptp(real - model):
            wrong = np.flatnonzero(real != model)[:4]
            yield f"{plugin} gives " + ", ".join(f"{names[i]} {real[i]} (the model {model[i]})" for i in wrong)
