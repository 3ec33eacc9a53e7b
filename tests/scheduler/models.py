"""The agreement test's random clusters as models, with no control plane."""

import json

from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.snapshot import DEFAULT_VERSION, Snapshot
from resettle.policy.scheduler_config import load_scheduler_config
from tests.agreement.generator.clusters import random_cluster
from tests.support.objects import merged, timestamp
from tests.support.snapshots import NOW


def random_model(seed, **shape):
    """A snapshot, the scheduler's settings, and the pods that wait."""
    objects, configuration = random_cluster(seed, DEFAULT_VERSION, **shape)
    snapshot = Snapshot(NOW)
    builder = SnapshotBuilder(snapshot)
    for each in objects:
        deleted = {"metadata": {"deletionTimestamp": timestamp(NOW)}} if each.get("terminating") else {}
        builder.add_plain(KINDS[each["kind"]], merged(each, deleted))
    assert not snapshot.unreadable
    settings, _ = load_scheduler_config(json.dumps(configuration).encode(), "random")
    return snapshot, settings, [pod for pod in snapshot.pods.values() if not pod.node and not pod.nominated]
