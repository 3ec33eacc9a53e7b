"""Other tools' drains under the guard, on the real control plane."""

import base64
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest

from resettle.cluster.client.api import Api, ApiError
from resettle.operator.certificate import Certificate
from tests.operator.guarded import WEBHOOK, Guarded
from tests.operator.harness import ACCOUNT, EVICTION, MOVES
from tests.support import faults
from tests.support.kubelet import workload
from tests.support.objects import item, merged, node, taint
from tests.support.processes import free_port, until
from tests.support.proxy import Proxy
from tests.support.stock import OPERATOR, STOCK

slow = pytest.mark.slow
NODES = {"a1": {}, "a2": {}}
SOLO = {"nodes": NODES, "workloads": {"solo": {"at": ["a1"]}}}
NEVER_READY = merged(SOLO, {"workloads": {"solo": {"broken": True}}})
MOVED = {"solo": ["a2"]}


def replacement_of(staged, name="solo"):
    def new():
        own = (pod for pod in staged.kubelet.live() if workload(pod) == name and pod["status"]["phase"] == "Running")
        return [pod["metadata"]["name"] for pod in own if pod["metadata"]["name"] != f"{name}-0"]

    return until(new, "the replacement to run")[0]


def test_kubectl_drains_stock_software_with_no_downtime_and_each_hold_is_told_of(stage, site):
    workloads = STOCK | {"web": {"at": ["a1", "a2"]}, "pair": {"at": ["a1", "a1"], "budgets": [{"minAvailable": 2}]}}
    staged = stage({"nodes": NODES, "workloads": workloads})
    guarded = Guarded(site)
    operator = guarded.start().wait_ready()
    guarded.cordon()
    assert guarded.kubectl_drain("a1", "--dry-run=server", "--pod-selector=app=shop").returncode == 0
    assert site.moves() == {}

    done = guarded.kubectl_drain("a1", "--delete-emptydir-data")
    assert done.returncode == 0, done.stderr
    guarded.assert_nothing_left(
        staged, {name: ["a2"] * n for name, n in staged.replicas.items()} | {"exporter": ["a1"]}
    )
    assert 0 not in staged.kubelet.fewest_ready.values()
    assert staged.kubelet.fewest_ready["pair"] == 2

    moves = site.moves()
    pairs = {f"{name}-{ordinal}" for name in ("adapter", "coredns", "pair") for ordinal in (0, 1)}
    assert {pod: move["status"]["phase"] for pod, move in moves.items()} == dict.fromkeys(
        pairs | {"shop-0", "guarded-0", "operator-0"}, "Done"
    )
    assert operator.metric("resettle_held_evictions_total") == len(moves)
    until(lambda: len(site.events("Pod", "EvictionHeld")) == len(moves), "an event for each hold")
    assert "Eviction held by the drain guard" in staged.run("history", "default/shop").stdout
    assert site.forbidden() == []


def test_it_holds_only_what_it_must_and_can_mend(stage, site, plane):
    unguarded = merged(item("v1", "Namespace", "lab"), {"metadata": {"labels": {"unguarded": "true"}}})
    workloads = {
        "elsewhere": {"at": ["a2"]},
        "set": {"at": ["a1"], "kind": "StatefulSet"},
        "out": {"at": ["a1"], "annotations": {"resettle.dev/surge": "false"}},
        "lab": {"at": ["a1"], "namespace": "lab"},
        "own": {"at": ["a1"]},
        "solo": {"at": ["a1"]},
    }
    staged = stage({"nodes": NODES, "workloads": workloads, "objects": [unguarded]})
    guarded = Guarded(site)
    operator = guarded.start().wait_ready()
    guarded.cordon()
    assert [guarded.evict(pod) for pod in ("elsewhere-0", "set-0", "out-0", "nobody")] == [201, 201, 201, 404]
    assert guarded.evict("lab-0", "lab") == 201
    assert guarded.evict("solo-0", query="?dryRun=All") == 201
    assert guarded.evict("solo-0", deleteOptions={"preconditions": {"uid": "another"}}) == 409
    own = staged.run("drain", "a1", "--pod-selector=app=own", "--no-surge", "--allow-downtime", "--settle-time=0s")
    assert own.returncode == 0, own.stdout
    assert operator.metric("resettle_drain_guard_answers_total", answer="held") == 0

    site.revoke("podmoves")
    until(lambda: not site.may(ACCOUNT, "create", "podmoves", "default"), "the right to be gone")
    assert 201 in guarded.drain("solo-0", pause=0.1)()
    assert operator.said("its PodMove cannot be stored")


def test_a_drainer_that_only_taints_and_never_pauses_waits_for_an_autoscaler_s_node(stage, site, plane):
    staged = stage({"nodes": {"a1": {}}, "workloads": {"solo": {"at": ["a1"]}}})
    guarded = Guarded(site)
    guarded.start().wait_ready()
    plane.call("PATCH", "/api/v1/nodes/a1", {"spec": {"taints": [taint("karpenter.sh/disrupted:NoSchedule")]}})
    plane.wait_for_scheduler()
    wait = guarded.drain("solo-0")
    until(lambda: site.moves().get("solo-0", {}).get("status", {}).get("unschedulable"), "the replacement to wait")
    plane.create(node("a2", {}))
    assert wait() <= {429, 201, 404}
    guarded.assert_nothing_left(staged, MOVED)
    assert (staged.kubelet.fewest_ready, len(plane.items(MOVES))) == ({"solo": 1}, 1)


@slow
def test_a_replacement_that_never_gets_ready_holds_the_drain_up_for_a_time_and_then_stays(stage, site):
    staged = stage(NEVER_READY)
    guarded = Guarded(site)
    guarded.start("--drain-timeout=4s").wait_ready()
    guarded.cordon()
    wait = guarded.drain("solo-0")
    replacement = replacement_of(staged)
    assert wait() == {429, 201}
    guarded.assert_nothing_left(staged, MOVED)
    assert (replacement_of(staged), guarded.phase("solo-0")) == (replacement, "Unknown")


@slow
def test_two_replicas_are_held_although_the_watch_does_not_show_their_node_s_cordon(stage, site, proxy):
    staged = stage({"nodes": NODES, "workloads": {"pair": {"at": ["a1", "a1"]}}})
    guarded = Guarded(site)
    guarded.start(via=proxy).wait_ready()
    silenced = proxy.on("WATCH", "/api/v1/nodes", faults.stall(3), times=1)
    until(lambda: silenced.fired, "the watch to fall silent")
    guarded.cordon()
    assert guarded.drain("pair-0", "pair-1", pause=0.05)() <= {429, 201, 404}
    guarded.assert_nothing_left(staged, {"pair": ["a2", "a2"]})
    assert staged.kubelet.fewest_ready["pair"] >= 1


@slow
def test_a_quota_with_no_room_for_the_extra_pod_ends_the_hold_with_the_pod_back(stage, site):
    usage = {"hard": {"pods": "1"}, "used": {"pods": "1"}}
    staged = stage(SOLO)
    site.plane.create(item("v1", "ResourceQuota", "full", "default", spec={"hard": usage["hard"]}))
    site.plane.call("PATCH", "/api/v1/namespaces/default/resourcequotas/full/status", {"status": usage})
    guarded = Guarded(site)
    guarded.start().wait_ready()
    guarded.cordon()
    assert guarded.drain("solo-0", pause=0.1)() == {429, 201}
    status = site.moves()["solo-0"]["status"]
    assert (status["phase"], status["cause"], staged.leftovers()) == ("TakenBack", "NotCreated", [])


@slow
def test_under_a_budget_that_surge_is_taken_back_and_the_budget_answers(stage, site):
    staged = stage(merged(NEVER_READY, {"workloads": {"solo": {"budgets": [{"minAvailable": 1}]}}}))
    guarded = Guarded(site)
    guarded.start("--drain-timeout=2s").wait_ready()
    assert guarded.kubectl_drain("a1", "--timeout=12s").returncode == 1
    guarded.assert_nothing_left(staged, {"solo": ["a1"]})
    assert (guarded.evict("solo-0"), len(site.plane.items(MOVES)), guarded.phase("solo-0")) == (429, 1, "TakenBack")


@slow
def test_a_drain_that_is_called_off_is_taken_back_while_no_eviction_gets_through(stage, site, proxy):
    staged = stage(SOLO)
    guarded = Guarded(site)
    guarded.start("--drain-settle-time=1m", via=proxy).wait_ready()
    guarded.cordon()
    assert guarded.evict("solo-0") == 429
    until(lambda: guarded.phase("solo-0") == "Settling", "the replacement to be Ready")
    statuses = []
    proxy.on("PATCH", "/pods/", faults.before(lambda _: statuses.append(guarded.evict("solo-0"))), times=None)
    guarded.cordon(is_cordoned=False)
    guarded.assert_nothing_left(staged, {"solo": ["a1"]})
    assert statuses == [429, 429, 429]  # The cost is set, the pod is given back, and its marks come off.

    guarded.cordon()
    until(lambda: guarded.evict("solo-0") == 429 and len(site.plane.items(MOVES)) == 2, "a new hold")
    assert staged.kubelet.fewest_ready == {"solo": 1}


def test_a_take_back_that_races_a_granted_eviction_keeps_the_replacement(stage, site, plane):
    """A second webhook keeps the eviction in the API server after the guard has let it through."""
    staged = stage(SOLO)
    guarded = Guarded(site)
    operator = guarded.start("--drain-settle-time=1m", "--drain-timeout=4s").wait_ready()
    guarded.cordon()
    assert guarded.evict("solo-0") == 429
    replacement = replacement_of(staged)
    is_slow = threading.Event()
    asked = threading.Event()

    def allow_late(exchange):
        review = json.loads(exchange.asked.body)
        asked.set()
        if is_slow.is_set():
            until(lambda: operator.metric("resettle_drain_guard_answers_total", answer="given_up"), "the grant")
            guarded.cordon(is_cordoned=False)
            until(lambda: guarded.phase("solo-0") == "TakingBack", "the take-back")
            threading.Event().wait(5)
        exchange.reply(200, review | {"response": {"uid": review.pop("request")["uid"], "allowed": True}})

    with Proxy(plane) as server:
        server.on("POST", "", allow_late, times=None)
        client = {"url": server.url, "caBundle": base64.b64encode(plane.certificate.read_bytes()).decode()}
        hook = plane.call("GET", WEBHOOK)["webhooks"][0] | {"clientConfig": client, "timeoutSeconds": 30}
        plane.create(item("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "slow", webhooks=[hook]))
        until(lambda: guarded.evict("solo-0", query="?dryRun=All") and asked.is_set(), "the second webhook")
        held_until = datetime.fromisoformat(site.moves()["solo-0"]["spec"]["heldUntil"])
        until(lambda: datetime.now(UTC) > held_until, "the hold to end")
        is_slow.set()
        assert guarded.evict("solo-0") == 201
    guarded.assert_nothing_left(staged, MOVED)
    assert (replacement_of(staged), staged.kubelet.fewest_ready) == (replacement, {"solo": 1})


def _stored(phase):
    return ("PATCH", "/podmoves/", lambda request: f'"phase":"{phase}"'.encode() in request.body)


def _for_real(request):
    return "dryRun" not in request.query


MOMENTS = {
    "Pending": ("POST", "/default/podmoves$", _for_real),
    "Detached, before the patch": _stored("Detached"),
    "Detached": ("PATCH", "/pods/solo-0$", _for_real),
    "Scheduling": _stored("Scheduling"),
    "Starting": _stored("Starting"),
    "Settling": _stored("Settling"),
    "Settled": _stored("Settled"),
    "Evicting, before the request": _stored("Evicting"),
    "Evicting": (*EVICTION, _for_real),
    "TakingBack": _stored("TakingBack"),
    "TakingBack, with the cost set": ("PATCH", "/pods/solo-", lambda request: b"deletion-cost" in request.body),
    "TakingBack, with the pod back": ("PATCH", "/pods/solo-0$", lambda request: b"$patch" in request.body),
}
IN_EVERY_RUN = ("Detached, before the patch",)


@pytest.mark.parametrize("standby", [True, pytest.param(False, marks=slow)], ids=["with a standby", "alone"])
@pytest.mark.parametrize("moment", [pytest.param(each, marks=[] if each in IN_EVERY_RUN else slow) for each in MOMENTS])
def test_a_drain_ends_with_nothing_left_over_when_the_operator_is_killed_in(stage, site, proxy, plane, moment, standby):
    """The standby causes no downtime. With none, the eviction goes through, and the next operator tidies up."""
    staged = stage(merged(SOLO, {"nodes": {"a2": {"cordoned": moment == "Scheduling"}}}), start_seconds=1)
    guarded = Guarded(site)
    is_called_off = moment.startswith("TakingBack")
    settle = "--drain-settle-time=1m" if is_called_off else "--drain-settle-time=2s"
    leader = guarded.start(settle, via=proxy).wait_ready().wait_leading()
    method, path, matches = MOMENTS[moment]
    has_answered = threading.Event()

    def kill(request):
        if matches(request) and has_answered.wait():
            leader.kill()

    proxy.on(method, path, faults.after(kill), times=None)
    if moment == "Settled":
        proxy.on(*EVICTION, faults.respond(429))
    guarded.cordon()
    if standby:
        # It takes the leader's place behind the Service only later, so that the leader stores the move.
        other = free_port()
        guarded.start("--drain-settle-time=1s", port=other).wait_ready()
    assert guarded.evict("solo-0") == 429
    has_answered.set()
    if is_called_off:
        until(lambda: guarded.phase("solo-0") == "Settling", "the replacement to be Ready")
        guarded.cordon(is_cordoned=False)
    until(lambda: leader.process.poll() is not None, "the leader to be killed")
    plane.call("PATCH", "/api/v1/nodes/a2", {"spec": {"unschedulable": False, "taints": None}})
    if standby:
        change = [{"op": "add", "path": "/webhooks/0/clientConfig/url", "value": f"https://127.0.0.1:{other}"}]
        plane.call("PATCH", WEBHOOK, change, "application/json-patch+json")

        def standby_is_asked():
            guarded.evict("nobody")
            return site.operators[1].metric("resettle_drain_guard_answers_total")

        until(standby_is_asked, "the standby to be asked")
    guarded.cordon()
    plane.wait_for_scheduler()
    assert guarded.drain("solo-0", pause=0.1)() <= {429, 201, 404}
    if standby:
        assert staged.kubelet.fewest_ready == {"solo": 1}
    else:
        guarded.start()
    guarded.assert_nothing_left(staged, MOVED)


@slow
@pytest.mark.parametrize("replicas", [1, 2])
def test_the_guard_s_own_pod_leaves_last_and_after_its_replacement_is_ready(stage, site, replicas):
    """Each pod of the Deployment operator stands for one process, which starts and stops with it."""
    workloads = {"solo": {"at": ["a1"]}, "operator": {"at": ["a1"] * replicas, **OPERATOR}}
    staged = stage({"nodes": NODES, "workloads": workloads})
    guarded = Guarded(site)
    processes = {f"operator-{ordinal}": guarded.start().wait_ready() for ordinal in range(replicas)}
    start, stop = staged.kubelet._start, staged.kubelet._stop

    def _start(pod):
        if workload(pod) == "operator":
            guarded.start().wait_ready()
        start(pod)

    def _stop(pod):
        if process := processes.pop(pod["metadata"]["name"], None):
            process.terminate()
        stop(pod)

    staged.kubelet._start, staged.kubelet._stop = _start, _stop
    done = guarded.kubectl_drain("a1")
    assert done.returncode == 0, done.stderr
    until(lambda: staged.kubelet.ready()["operator"] == replicas, "the operator's pods")
    guarded.assert_nothing_left(staged, MOVED | {"operator": ["a2"] * replicas})
    assert (staged.evicted()[0], staged.kubelet.fewest_ready["solo"]) == ("default/solo-0", 1)
    assert staged.kubelet.fewest_ready["operator"] >= 1


@slow
def test_a_drain_that_starts_in_mid_surge_outlasts_the_run_and_a_run_leaves_the_guard_s_surge_alone(stage, site):
    nodes = {"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {}}
    staged = stage({"nodes": nodes, "workloads": {"solo": {"at": ["a1"], "broken": True}}, "defaults": True})
    guarded = Guarded(site)
    guarded.start().wait_ready()
    run = staged.start("run", "--policy", staged.policy)
    first = replacement_of(staged)
    guarded.cordon()
    wait = guarded.drain("solo-0")
    until(lambda: len(site.open_moves()) == 2, "the hold")
    run.terminate()
    run.communicate(timeout=60)
    until(lambda: replacement_of(staged) != first and site.moves()["solo-0"]["status"].get("detached"), "a new surge")

    second = replacement_of(staged)
    assert staged.run("run", "--policy", staged.policy).returncode == 0
    staged.kubelet.mend()
    assert wait() <= {429, 201, 404}
    guarded.assert_nothing_left(staged, MOVED)
    assert (replacement_of(staged), staged.kubelet.fewest_ready) == (second, {"solo": 1})


@slow
def test_undo_takes_back_what_a_removed_guard_has_left(stage, site):
    staged = stage(NEVER_READY)
    guarded = Guarded(site)
    operator = guarded.start().wait_ready()
    guarded.cordon()
    assert guarded.evict("solo-0") == 429
    replacement_of(staged)
    assert operator.terminate() == 0
    assert staged.run("undo").returncode == 0
    guarded.assert_nothing_left(staged, {"solo": ["a1"]})


def test_certificates_are_trusted_before_they_are_served_and_the_right_to_add_them_is_confined(site, plane):
    Guarded(site)
    api = Api.connect(plane.kubeconfig(token=plane.token("resettle", "resettle")))

    def refuses(path, value):
        patch = [{"op": "add", "path": path, "value": value}]
        try:
            api.request(
                "PATCH", WEBHOOK, query={"dryRun": "All"}, body=patch, content_type="application/json-patch+json"
            )
        except ApiError as error:
            return "ValidatingAdmissionPolicy 'resettle-drain-guard'" in str(error)
        return False

    until(lambda: refuses("/metadata/labels/a", "b"), "the policy to be in force")
    hook = plane.call("GET", WEBHOOK)["webhooks"][0]
    assert refuses("/webhooks/0/clientConfig/url", "https://127.0.0.1:2")
    assert refuses("/webhooks/0/rules/0/resources", ["secrets"])
    assert refuses("/webhooks/0/failurePolicy", "Fail")
    assert refuses("/webhooks/-", hook | {"name": "more.resettle.dev"})

    def served(certificate):
        return "-----BEGIN C" + certificate.file.read_text().partition("-----BEGIN C")[2]

    def trusted():
        return base64.b64decode(plane.call("GET", WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"]).decode()

    now = datetime.now(UTC)
    one, other = Certificate(api), Certificate(api)
    assert [each.keep_current(now) for each in (one, other)] == [False, False]
    assert not one.file.exists()
    assert [each.keep_current(now) for each in (one, other)] == [True, True]
    first = served(one)
    assert trusted() == first + served(other)

    later = now + timedelta(days=61)
    assert (one.keep_current(later), served(one)) == (False, first)
    assert (one.keep_current(later), served(one) != first, served(one) in trusted()) == (True, True, True)
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(one.file)

    plane.call("PATCH", WEBHOOK, {"webhooks": [hook]})
    assert (other.keep_current(now), trusted()) == (False, served(other))
