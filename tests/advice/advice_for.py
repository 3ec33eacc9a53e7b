"""Advice on a case. tests/support/objects.py describes the shorthand."""

from resettle.advice.table import advise
from resettle.policy.schema import PolicySpec
from resettle.scheduler.scheduler import Scheduler
from tests.support.objects import merged, volume
from tests.support.snapshots import snapshot_of

THREE_ZONES = {"a1": {}, "a2": {}, "b1": {}, "c1": {}}


def advice(workloads, nodes=THREE_ZONES, objects=(), moved=(), in_scope=lambda pod: True, **policy):
    """The findings and the notes."""
    snapshot = snapshot_of({"nodes": nodes, "workloads": workloads, "objects": list(objects)})
    spec = PolicySpec.model_validate({"strategies": {"nodeTaints": {}}} | policy)
    pods = [snapshot.pods[f"default/{name}"] for name in moved]
    return advise(snapshot, spec, Scheduler(snapshot, spec.scheduler), pods, in_scope)


def found(code, *args, **given):
    return [finding for finding in advice(*args, **given)[0] if finding.code == code]


def one(code, *args, **given):
    (finding,) = found(code, *args, **given)
    return finding


def mounts(*claims):
    return {"volumes": [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]}


def bound(claim, reach, at, **spec):
    persistent, request = volume(claim, "default", reach, at)
    return [merged(persistent, {"spec": spec}), request | {"status": {"phase": "Bound"}}]
