"""With nothing installed, the records are annotations of the run Lease. These use the real API server."""

import json
import uuid

import pytest

from resettle.cluster.client.api import Api
from resettle.moves.stores import LeaseStore, decode_moves
from tests.report.samples import pod_move
from tests.support import faults

LEASE = "/apis/coordination.k8s.io/v1/namespaces/default/leases/resettle-run"
PACKED = "resettle.dev/moves"


@pytest.fixture
def store(proxy):
    return LeaseStore(Api.connect(proxy.kubeconfig), "default", "a")


def under_way(name, **given):
    return pod_move(name, **given).with_status(phase="Settling", outcome=None, holder="a")


def read_afresh(plane):
    return sorted(LeaseStore(Api.connect(plane.kubeconfig()), "default").load(), key=lambda move: move.key)


def annotations(plane):
    return plane.find(LEASE)["metadata"]["annotations"]


def test_a_write_has_only_the_record_that_changed(store, proxy, plane):
    moves = [under_way(f"web-{number:03}") for number in range(200)]
    store.save(moves)
    moves[7] = moves[7].with_status(phase="Done", outcome="Ready")
    store.save([moves[7]])
    [patch] = proxy.seen("PATCH", "/leases")
    assert decode_moves(json.loads(patch.body)["metadata"]["annotations"], "the patch") == [moves[7]]
    assert (proxy.seen("PUT", "/leases"), read_afresh(plane)) == ([], moves)


def test_records_are_packed_now_and_then_and_at_the_end(store, proxy, plane):
    moves = [under_way(f"web-{number:03}") for number in range(200)]
    for move in moves:
        store.save([move])
    assert 1 <= len(proxy.seen("PUT", "/leases")) <= 5
    assert len(annotations(plane)) > 1
    assert read_afresh(plane) == moves
    store.delete([])
    assert (list(annotations(plane)), read_afresh(plane)) == ([PACKED], moves)


def test_the_right_to_update_is_enough(store, proxy, plane):
    proxy.on("PATCH", "/leases", faults.respond(403, faults.status_object(403, "Forbidden")), times=None)
    moves = [under_way(f"web-{number}") for number in range(3)]
    for move in moves:
        store.save([move])
    assert (len(proxy.seen("PATCH", "/leases")), read_afresh(plane)) == (1, moves)


def test_a_write_goes_through_after_a_renewal(store, plane):
    store.save([under_way("web-0")])
    plane.call("PATCH", LEASE, {"spec": {"holderIdentity": "a"}})
    store.save([under_way("web-1")])
    assert [move.spec.pod for move in read_afresh(plane)] == ["web-0", "web-1"]
    assert plane.find(LEASE)["spec"] == {"holderIdentity": "a"}


def test_records_that_hardly_compress_still_fit_and_the_open_ones_stay(store, plane):
    def uids(number):
        return tuple(str(uuid.uuid5(uuid.NAMESPACE_OID, f"{number}/{each}")) for each in range(100))

    store.save([pod_move(f"old-{number}", newest_pods=uids(-number)) for number in range(100)])
    started = []
    while store.has_room:
        started.append(under_way(f"web-{len(started):03}", minute=1, newest_pods=uids(len(started) + 1)))
        store.save(started[-1:])
    assert [move for move in read_afresh(plane) if move.is_open] == started
    store.save([move.with_status(phase="Done", outcome="Ready") for move in started])
    assert store.has_room
