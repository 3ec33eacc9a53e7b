"""A live view follows the cluster, and says so whenever it cannot."""

import gc
import json
import threading
import time
import tracemalloc
from datetime import UTC, datetime
from itertools import count

import pytest

from resettle.cluster.cache import live, watching
from resettle.cluster.cache.listing import Listing
from resettle.cluster.cache.live import LiveCluster
from resettle.cluster.cache.objects import Cache, identify
from resettle.cluster.client import threads
from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import KINDS
from resettle.model.meta import OwnerReference
from resettle.model.snapshot import Snapshot
from tests.support import faults
from tests.support.objects import item, merged, node
from tests.support.processes import until

PODS = "/api/v1/namespaces/default/pods"


def make_pod(plane, name):
    spec = {"schedulerName": "nobody", "containers": [{"name": "main", "image": "example.invalid/app"}]}
    return plane.create(item("v1", "Pod", name, "default", spec=spec))


def label(plane, name, value):
    plane.call("PATCH", f"{PODS}/{name}", {"metadata": {"labels": {"step": value}}})


def pods(view):
    return list(view.snapshot().pods.values())


def names(view):
    return sorted(pod.name for pod in pods(view))


def hold_watches(proxy):
    """New watches on pods deliver nothing until the event that is returned is set."""
    release = threading.Event()

    def held(exchange):
        response = exchange.forward()
        exchange.begin(response.status, response.headers)
        release.wait(30)
        while data := response.read1(65536):
            exchange.write(data)
        exchange.write(b"")

    proxy.on("WATCH", "/pods$", held, times=None)
    return release


def test_changes_arrive_without_another_list(api, proxy, plane):
    make_pod(plane, "old")
    with LiveCluster(api, ["Pod", "Node"]) as view:
        first = view.snapshot()
        assert not view.wait(0)
        make_pod(plane, "new")
        assert view.wait(30)
        plane.call("DELETE", f"{PODS}/old")
        plane.create(node("a1", {}))
        until(lambda: names(view) == ["new"] and view.snapshot().nodes, "the changes")
        until(lambda: len(proxy.seen("WATCH", "/pods$")) > 1, "the next watch")

        assert view.problem is None
        assert list(view.snapshot().pods) == ["default/new"]
        assert (list(first.pods), first.nodes) == (["default/old"], {})
        assert len(proxy.seen("GET", "/pods$")) == 1


def test_a_pod_is_found_under_the_owner_that_it_has_now(api, plane):
    first, second = (OwnerReference(kind="ReplicaSet", name=name, uid=name) for name in ("first", "second"))

    def give_to(name, owner):
        reference = {"apiVersion": "apps/v1", "kind": owner.kind, "name": owner.name, "uid": owner.uid}
        plane.call("PATCH", f"{PODS}/{name}", {"metadata": {"ownerReferences": [reference | {"controller": True}]}})

    for name in ("adopted", "deleted", "kept"):
        make_pod(plane, name)
        give_to(name, first)
    with LiveCluster(api, ["Pod"]) as view:
        give_to("adopted", second)
        plane.call("DELETE", f"{PODS}/deleted")
        until(lambda: names(view) == ["adopted", "kept"], "the changes")

        assert [pod.name for pod in view.pods_owned_by("default", first)] == ["kept"]
        assert [pod.name for pod in view.pods_owned_by("default", second)] == ["adopted"]
        assert view.pods_owned_by("other", first) == []


def cut_in_an_event(exchange):
    exchange.reply(200, '{"type":"DELETED","object":{"metadata":{"name":"ke')


LATE_AND_EMPTY = faults.before(lambda _: time.sleep(watching.CATCH_UP_SECONDS), faults.respond(200, ""))
TOO_LARGE = faults.status_object(504, "Timeout", "Too large resource version", ["ResourceVersionTooLarge"])
GAPS = {
    "reset": (faults.reset(), "No whole answer came", 1),
    "ends at once": (faults.respond(200, ""), "did not end when it should have", 1),
    "opens late and ends at once": (LATE_AND_EMPTY, "did not end when it should have", 1),
    "cut in an event": (cut_in_an_event, "the connection ended early", 1),
    "not events": (faults.respond(200, "<html>\n"), "is not the API server's", 1),
    "overload": (faults.respond(429, "Too many requests"), "with 429", 1),
    "permission withdrawn": (faults.respond(403), "lacks the permission to watch pods", 1),
    "410": (faults.expire(in_stream=False), "with 410", 2),
    "410 in a stream": (faults.expire(), "the watch on pods with 410", 2),
    "version too large": (faults.respond(504, TOO_LARGE), "Too large resource version", 2),
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_is_admitted_until_what_was_missed_has_arrived(api, proxy, plane, gap):
    fault, cause, lists = GAPS[gap]
    make_pod(plane, "kept")
    make_pod(plane, "removed")

    def change(_):
        plane.call("DELETE", f"{PODS}/removed")
        make_pod(plane, "added")

    with LiveCluster(api, ["Pod"]) as view:
        first = view.snapshot()
        proxy.on("WATCH", "/pods$", faults.before(change, fault))
        release = threading.Event()
        proxy.on("WATCH", "/pods$", faults.before(lambda _: release.wait(30)))
        proxy.cut_watches()
        until(lambda: len(proxy.seen("WATCH")) == 3, "the watch after the fault")

        assert view.problem.startswith("The view of pods may be out of date.")
        assert cause in view.problem
        release.set()
        until(lambda: not view.problem, "the view to recover")
        assert names(view) == ["added", "kept"]
        assert sorted(view.snapshot().pods) == ["default/added", "default/kept"]
        assert len(proxy.seen("GET", "/pods$")) == lists
        delta = view.delta()
        delta.apply(first, delta.changes_to(first))
        assert first.pods == view.snapshot().pods
        assert view.delta().objects == {}


def test_a_watch_that_falls_silent_is_noticed_and_replaced(api, proxy, plane, monkeypatch):
    monkeypatch.setattr(watching, "GRACE_SECONDS", 0.7)
    with LiveCluster(api, ["Pod"]) as view:
        proxy.silence_watches()
        make_pod(plane, "unseen")

        assert "The view of pods may be out of date." in until(lambda: view.problem, "the silence to be noticed")
        until(lambda: not view.problem, "the view to recover")
        assert names(view) == ["unseen"]


@pytest.mark.parametrize("program", [pytest.param("kube-apiserver", marks=pytest.mark.slow), "etcd"])
def test_the_view_outlives_a_restart(plane, program):
    make_pod(plane, "before")
    with LiveCluster(Api.connect(plane.kubeconfig()), ["Pod"]) as view:
        plane.restart(program)
        plane.call("DELETE", f"{PODS}/before")
        make_pod(plane, "after")

        until(lambda: names(view) == ["after"] and not view.problem, "the view to recover")
        assert list(view.snapshot().pods) == ["default/after"]


def test_a_missing_right_to_watch_is_named_at_the_start(plane, account):
    token = account("lister", (["list"], ["pods", "nodes"]), (["watch"], ["nodes"]))
    view = LiveCluster(Api.connect(plane.kubeconfig(token=token)), ["Pod", "Node"])

    with pytest.raises(ClusterError, match="lacks the permission to watch pods in the whole cluster"), view:
        pass


def test_a_watch_that_lags_does_not_undo_a_single_read(api, proxy, plane, monkeypatch):
    monkeypatch.setattr(watching, "URGENT_WATCH_SECONDS", 30)
    make_pod(plane, "changed")
    make_pod(plane, "deleted")
    release, seen = hold_watches(proxy), set()
    with LiveCluster(api, ["Pod"]) as view:
        for name in ("changed", "deleted"):
            label(plane, name, "1")
        label(plane, "changed", "2")
        plane.call("DELETE", f"{PODS}/deleted")
        assert view.confirm("Pod", "default/changed").labels == {"step": "2"}
        assert view.confirm("Pod", "default/deleted") is None
        make_pod(plane, "last")

        def apply_and_look(cache, *event, apply=live.Cache.apply):
            apply(cache, *event)
            seen.update((pod.name, pod.labels.get("step")) for pod in pods(view))

        monkeypatch.setattr(live.Cache, "apply", apply_and_look)
        release.set()
        until(lambda: ("last", None) in seen, "the watch to catch up")

    assert seen == {("changed", "2"), ("last", None)}


def test_a_slow_single_read_does_not_undo_the_watch(api, proxy, plane):
    make_pod(plane, "web-0")
    with LiveCluster(api, ["Pod"]) as view:

        def overtake(_):
            label(plane, "web-0", "newer")
            until(lambda: pods(view)[0].labels, "the label")

        def recreate(_):
            uid = make_pod(plane, "web-0")["metadata"]["uid"]
            until(lambda: [pod.uid for pod in pods(view)] == [uid], "the namesake")

        proxy.on("GET", "/web-0$", faults.after(overtake))
        assert view.confirm("Pod", "default/web-0").labels == {"step": "newer"}

        delete = faults.before(lambda _: plane.call("DELETE", f"{PODS}/web-0"), faults.after(recreate))
        proxy.on("GET", "/web-0$", delete)
        assert view.confirm("Pod", "default/web-0") is None
        assert names(view) == ["web-0"]


def test_a_gateways_404_is_not_taken_for_a_deletion(api, proxy, plane):
    make_pod(plane, "web-0")
    proxy.on("GET", "/web-0$", faults.respond(404, "default backend - 404"))
    with LiveCluster(api, ["Pod"]) as view:
        with pytest.raises(ClusterError, match="404: default backend"):
            view.confirm("Pod", "default/web-0")
        assert names(view) == ["web-0"]


def test_leaving_ends_every_thread(api, monkeypatch):
    monkeypatch.setattr(watching, "URGENT_WATCH_SECONDS", 600)
    # An idle thread would take a watch on, and no new one would show.
    until(lambda: not threads._idle_threads._value, "idle threads to end")
    before = set(threading.enumerate())

    def started():
        return [thread for thread in set(threading.enumerate()) - before if thread.name == "cluster"]

    with LiveCluster(api, ["Pod", "Node"]):
        assert started()
    until(lambda: not started(), "the watches to end")


def test_a_cache_that_lasts_keeps_nothing_of_pods_that_have_gone():
    kind = KINDS["Pod"]
    snapshot = Snapshot(datetime.now(UTC))
    cache = Cache(snapshot, {"Pod": Listing(SnapshotBuilder(Snapshot(snapshot.taken_at)), "1")})
    versions = count(2)

    def send(change, number):
        name = f"job-{number}"
        owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
        metadata = {"uid": name, "labels": {"job": name}, "ownerReferences": [owner]}
        pod = item("v1", "Pod", name, name, spec={"containers": [{"name": "main", "image": name}]})
        data = json.dumps(merged(pod, {"metadata": metadata | {"resourceVersion": str(next(versions))}})).encode()
        cache.apply(kind, change, identify(data), data)
        return cache.get(kind, f"{name}/{name}")

    def bytes_after(numbers):
        for number in numbers:
            pod = send("ADDED", number)
            cache.pods_owned_by(pod.namespace, pod.owner)
            if number % 2:
                cache.missed(kind, pod.key, pod)
            send("DELETED", number)
            cache.delta()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    staying = send("ADDED", -1)
    tracemalloc.start()
    try:
        earlier = bytes_after(range(2002))
        growth = bytes_after(range(2002, 4004)) - earlier
    finally:
        tracemalloc.stop()
    assert growth < 20 * 2002
    assert send("MODIFIED", -1).shape is staying.shape
