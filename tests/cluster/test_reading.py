"""A snapshot is whole, or reading it fails with the cause."""

import threading

import pytest

from resettle.cluster.cache import listing, reading
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client import retries, transport
from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS
from tests.support import faults
from tests.support.objects import item, merged, node
from tests.support.processes import until

NODES = ["a1", "a2", "a3", "b1", "b2"]
REQUIRED = {name for name, kind in KINDS.items() if not kind.optional}


@pytest.fixture
def nodes(plane, monkeypatch):
    """Five nodes, in three pages."""
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    for name in NODES:
        plane.create(node(name, {}))


def test_every_kind_is_read_and_nothing_is_written(stage, plane):
    web = {"at": ["a1", "b1"], "budgets": [{"maxUnavailable": 1}]}
    staged = stage({"nodes": {"a1": {}, "b1": {}}, "workloads": {"web": web, "db": {"at": ["a1"], "volume": "zone"}}})

    snapshot = read_snapshot(Api.connect(staged.kubeconfig), KINDS)

    assert {key: pod.node for key, pod in snapshot.pods.items()} == {
        "default/db-0": "a1",
        "default/web-0": "a1",
        "default/web-1": "b1",
    }
    assert snapshot.budgets["default/web-0"].status.disruptions_allowed == 1
    assert (list(snapshot.claims), list(snapshot.volumes)) == (["default/data-db-0"], ["default-data-db-0"])
    assert (list(snapshot.deployments), list(snapshot.stateful_sets)) == (["default/web"], ["default/db"])
    assert plane.call("GET", "/version")["gitVersion"].startswith("v{}.{}.".format(*snapshot.version))
    assert (snapshot.kinds, snapshot.unreadable) == (REQUIRED | {"DaemonSet", "HorizontalPodAutoscaler"}, {})
    assert snapshot.notes == []
    assert staged.writes() == []


def test_a_long_list_starts_over_with_larger_pages(nodes, api, proxy, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    monkeypatch.setattr(listing, "FEW_PAGES", 2)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES
    asked = [(request.query["limit"], "continue" in request.query) for request in proxy.seen("GET", "/nodes$")]
    assert asked == [("1", False), ("2", False), ("2", True), ("2", True)]


def test_the_next_page_is_asked_for_before_the_last_has_come_whole(nodes, api, proxy, monkeypatch):
    monkeypatch.setattr(transport, "HEAD_BYTES", 400)
    next_is_asked = threading.Event()
    overlapped = []

    def end_only_after_the_next_is_asked(exchange):
        response = exchange.forward()
        data = response.read()
        exchange.begin(response.status, response.headers)
        exchange.write(data[:-10])
        overlapped.append(next_is_asked.wait(30))
        exchange.write(data[-10:])
        exchange.write(b"")

    proxy.on("GET", "/nodes$", faults.before(lambda _: next_is_asked.set()), skip=2)
    proxy.on("GET", "/nodes$", end_only_after_the_next_is_asked, skip=1)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES
    assert overlapped == [True]


@pytest.mark.parametrize(
    ("pods", "kib_each", "size"),
    [(500, 4, 500), (11_000, 4, 500), (30_000, 4, 2000), (150_000, 4, 4096), (600_000, 1, 5000), (150_000, 64, 500)],
)
def test_pages_stay_bounded(pods, kib_each, size):
    assert listing.page_size(pods - 500, 500 * kib_each * 1024) == size


PASSING = {
    "reset": faults.reset(),
    "stall": faults.stall(),
    "body cut": faults.cut_body(),
    "body cut as if whole": faults.cut_body(cleanly=True),
    "body stalled": faults.cut_body(None),
    "body dribbled": faults.trickle(),
    "expired token": faults.expire(),
    "short page": faults.short_page(),
    "empty page": faults.empty_page(),
    "overload": faults.respond(429, "Too many requests, please try again later."),
    "server error": faults.respond(500),
    "gateway": faults.respond(503, "<html>no healthy upstream</html>"),
    "another server's 200": faults.respond(200, {"kind": "Status", "metadata": {}, "items": []}),
    "empty 200": faults.respond(200, ""),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_fault_in_a_later_page_loses_nothing(nodes, api, proxy, monkeypatch, fault):
    monkeypatch.setattr(listing, "PAGE_SECONDS", 0.4)
    rule = proxy.on("GET", "/nodes$", PASSING[fault], skip=1)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES
    assert rule.fired == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("reset", "No whole answer came from the API server at https://127.0.0.1"),
        ("stall", "timed out after 0.3 s"),
        ("body dribbled", "timed out after 0.3 s"),
        ("body cut as if whole", "for /api/v1/nodes was cut short"),
        ("expired token", "answered GET /api/v1/nodes with 410: too old resource version"),
        ("empty page", "The list of nodes does not end"),
        ("overload", "with 429: Too many requests"),
        ("gateway", "with 503: <html>no healthy upstream"),
    ],
)
def test_a_lasting_fault_is_an_error_and_never_a_part(nodes, api, proxy, monkeypatch, fault, cause):
    monkeypatch.setattr(listing, "PAGE_SECONDS", 0.3 if "timed out" in cause else 30)
    monkeypatch.setattr(listing, "MOST_EMPTY_PAGES", 3)
    monkeypatch.setattr(retries, "PATIENCE", 0.05)

    def on_later_pages(exchange):
        return PASSING[fault](exchange) if "continue" in exchange.asked.query else exchange.pass_on()

    proxy.on("GET", "/nodes$", on_later_pages, times=None)

    with pytest.raises(ClusterError) as raised:
        read_snapshot(api, ["Node"])
    assert cause in str(raised.value)


def test_a_list_that_starts_over_forgets_its_first_pages(nodes, api, proxy, plane):
    def remove_one(_):
        plane.call("DELETE", "/api/v1/nodes/a1")

    proxy.on("GET", "/nodes$", faults.before(remove_one, faults.expire()), skip=1)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES[1:]


def test_retry_after_is_honoured(api, proxy):
    class Pauses(list):
        wait = list.append

        def is_set(self):
            return False

    pauses = Pauses()
    proxy.on("GET", "/nodes$", faults.respond(429, "Too many requests", {"Retry-After": "7"}))

    assert retries.retry_read(lambda: api.json("GET", "/api/v1/nodes"), pauses)["kind"] == "NodeList"
    assert pauses == [7]


@pytest.mark.parametrize("program", ["kube-apiserver", pytest.param("etcd", marks=pytest.mark.slow)])
def test_a_restart_between_two_pages(nodes, api, proxy, plane, program):
    restart = threading.Thread(target=plane.start_api)

    def kill(_):
        plane.stop(program)
        restart.start()

    proxy.on("GET", "/nodes$", faults.before(kill), skip=1)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES
    restart.join()


def test_every_missing_permission_is_named(plane, account):
    missing = {"persistentvolumes", "poddisruptionbudgets"}
    token = account("reader", (["list"], [kind.plural for kind in KINDS.values() if kind.plural not in missing]))
    api = Api.connect(plane.kubeconfig(token=token))

    with pytest.raises(ClusterError, match=r"cluster: list poddisruptionbudgets\.policy, list persistentvolumes\. "):
        read_snapshot(api, KINDS)
    with pytest.raises(ClusterError, match=r"permission to list persistentvolumes .*serviceaccount:default:reader"):
        read_snapshot(api, ["Pod", "PersistentVolume"])


def test_a_metrics_api_whose_server_is_missing_gives_a_note(nodes, api, plane):
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": "kube-system", "name": "metrics-server"}
    plane.create(item("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec=spec))

    def noted():
        snapshot = read_snapshot(api, ["Node", "NodeMetrics"])
        return snapshot if "503" in snapshot.notes[0] else None

    snapshot = until(noted, "the API to be registered")
    assert (list(snapshot.nodes), snapshot.kinds) == (NODES, {"Node"})
    assert snapshot.notes[0].startswith("Real use is unknown, because metrics.k8s.io/v1beta1 cannot be read.")


@pytest.mark.parametrize("fault", [faults.stall(), faults.respond(403), faults.respond(200, "<html>")])
def test_broken_metrics_do_not_stop_the_read(api, proxy, monkeypatch, fault):
    monkeypatch.setattr(listing, "OPTIONAL_SECONDS", 0.3)
    proxy.on("GET", "metrics.k8s.io", fault, times=None)

    snapshot = read_snapshot(api, ["Node", "PodMetrics"])

    assert snapshot.kinds == {"Node"}
    assert [note.partition(" cannot")[0] for note in snapshot.notes] == [
        "Real use is unknown, because metrics.k8s.io/v1beta1"
    ]


def test_an_object_that_cannot_be_understood_is_kept_and_reported(nodes, api, proxy):
    def from_the_future(page):
        first, second = page["items"]
        changed = [merged(first, {"spec": {"unschedulable": "sometimes"}}), merged(second, {"spec": {"new": [1]}})]
        return page | {"items": changed}

    proxy.on("GET", "/nodes$", faults.rewrite(from_the_future))

    snapshot = read_snapshot(api, ["Node"])

    assert list(snapshot.nodes) == NODES
    assert list(snapshot.unreadable) == [("Node", "a1")]


def test_pages_and_requests_at_once_are_bounded(api, proxy):
    most = []
    proxy.on("GET", "", faults.before(lambda _: most.append(proxy.closed.wait(0.02) or len(proxy.open))), times=None)

    read_snapshot(api, REQUIRED)

    # The proxy still counts an exchange for a moment after the client has its answer.
    assert 1 < max(most) <= 2 * reading.SIDE_BY_SIDE
    assert {each.query["limit"] for each in proxy.seen("GET", "^/api")} == {"500"}


def test_a_check_aborts_a_read_that_is_stalled(api, proxy):
    rule = proxy.on("GET", "/pods$", faults.stall())

    def check():
        if rule.fired:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read_snapshot(api, ["Pod"], check)


@pytest.mark.parametrize("fault", [faults.cut_body(), faults.cut_body(cleanly=True)])
def test_a_compressed_answer_that_is_cut_is_read_again(api, plane, proxy, fault):
    for name in NODES:  # The API server compresses only above 128 KiB.
        plane.create(node(name, {"node": {"metadata": {"annotations": {"padding": "x" * 50_000}}}}))
    encodings = []

    def note_encoding(exchange):
        response = exchange.forward()
        encodings.append(response.headers.get("Content-Encoding"))
        exchange.relay(response)

    proxy.on("GET", "/nodes$", fault)
    proxy.on("GET", "/nodes$", note_encoding)

    assert list(read_snapshot(api, ["Node"]).nodes) == NODES
    assert encodings == ["gzip"]


@pytest.mark.parametrize(
    ("answer", "version", "patch"),
    [
        ({"gitVersion": "v1.31.4-eks-2d5f260", "major": "1", "minor": "31+"}, (1, 31), 4),
        ({"gitVersion": "v1.34.0", "emulationMajor": "1", "emulationMinor": "32"}, (1, 32), None),
        ({"gitVersion": "v0.0.0-master", "major": "1", "minor": "33+"}, (1, 33), None),
    ],
)
def test_the_version_of_a_vendors_server(api, proxy, answer, version, patch):
    proxy.on("GET", "^/version", faults.respond(200, answer))

    snapshot = read_snapshot(api, [])
    assert (snapshot.version, snapshot.patch) == (version, patch)
