"""The sample cluster behind `--demo`: a shop whose zone c has just come back, and whose node b3 is being retired."""

from collections.abc import Iterator

from resettle.cli.demo import objects
from resettle.cli.demo.objects import App, Json
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.snapshot import Snapshot

_NODES = ("a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2", "c3")
_FAST_DISKS = ("a1", "b1", "c1")
_RETIRING = "b3"

_APPS = (
    # Made again while zone c was down.
    App("shop", "web", "a1 a2 a3 b1 b2 b2", cpu=500, memory=1024, over_zones=True, budget={"maxUnavailable": 1}),
    App("db", "postgres", "a1 a3 b1", cpu=1000, memory=4096, over_zones=True, disks=True),
    # Node b2 has lost its label.
    App("shop", "search", "a1 b2", cpu=750, memory=3072, node_selector={"disk": "ssd"}),
    App("shop", "cache", "a2 a2 b1", cpu=250, memory=2048, one_per_node=True),
    # Each has a pod on the retiring node.
    App("shop", "checkout", "a3 b3 c2", cpu=500, memory=512),
    App("payments", "ledger", "a2 b3", cpu=500, memory=1024, budget={"minAvailable": 2}),
    # These break no rule.
    App("shop", "cart", "a2 a3", cpu=250, memory=512),
    App("shop", "images", "a1 b2 c3", cpu=250, memory=256),
    App("kube-system", "coredns", "a3 b1", cpu=100, memory=128),
    App("kube-system", "log-agent", " ".join(_NODES), cpu=100, memory=128, daemon=True),
)


def _objects() -> Iterator[Json]:
    yield objects.storage_class()
    for namespace in sorted({app.namespace for app in _APPS}):
        yield objects.item("Namespace", namespace, labels={"kubernetes.io/metadata.name": namespace})
    for name in _NODES:
        labels = {"disk": "ssd"} if name in _FAST_DISKS else {}
        taints = [{"key": "retiring", "effect": "NoSchedule"}] if name == _RETIRING else []
        yield from objects.node(name, labels, taints, [app for app in _APPS for at in app.places if at == name])
    for app in _APPS:
        yield from app.objects()


def demo_snapshot() -> Snapshot:
    builder = SnapshotBuilder(Snapshot(objects.NOW, kinds=set(KINDS)))
    for each in _objects():
        builder.add_plain(KINDS[each["kind"]], each)
    return builder.snapshot
