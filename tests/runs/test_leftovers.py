"""`resettle run` is killed in every phase of a steered surge, and something else puts the cluster back."""

import signal
import threading
from contextlib import closing

import pytest

from tests.operator.harness import EVICTION, GROUP
from tests.runs.surge_stage import ON, SERVICE, Endpoints, pods_at_rest
from tests.support import faults

slow = pytest.mark.slow
LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/resettle-run"
ORIGINAL = "/api/v1/namespaces/default/pods/solo-0"
CASE = {
    "nodes": {"a1": {}, "a2": {}},
    "workloads": {"solo": {"at": ["a1"], "pod": {"status": {"podIP": "10.0.0.1"}}}, "large": {"at": ["a2"], "cpu": 2}},
    "objects": [SERVICE],
    "policy": {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "surge": ON, "steer": ON, "settleTime": "1s"},
}
REFUSED = faults.respond(403, faults.status_object(403, "Forbidden", 'admission webhook "w" denied the request'))
# For each: the request at which the run dies, how many like it go through first, and whether it goes through too.
PHASES = {
    "tainted": (("PATCH", "/nodes/a1$"), 0, True),
    "detached": (("PATCH", "/pods/solo-0$"), 0, True),
    "starting": (("PATCH", "/nodes/a1$"), 1, False),
    "settled": (("GET", "/pods/solo-(?!0$)"), 0, False),
    "marking the replacement": (("PATCH", "/pods/solo-(?!0$)"), 0, True),
    "given back": (("PATCH", "/pods/solo-0$"), 1, True),
    "evicting": (EVICTION, 0, False),
    "evicted": (EVICTION, 0, True),
}
TAKING_BACK = ("marking the replacement", "given back")


@pytest.fixture(scope="module", autouse=True)
def more_controllers(control_plane):
    control_plane.reset()
    with control_plane.with_endpoints_and_garbage_collection():
        yield


def kill_in(phase, staged, proxy, *arguments, home="kube-system"):
    request, skip, goes_through = PHASES[phase]
    started = threading.Event()

    def kill(_):
        started.wait()
        process.kill()
        process.wait()

    proxy.rules.clear()
    rule = proxy.on(*request, faults.after(kill) if goes_through else faults.before(kill, faults.reset()), skip=skip)
    if phase in TAKING_BACK:
        proxy.on(*EVICTION, REFUSED)
    process = staged.start("run", "--policy", staged.policy, "--kubeconfig", proxy.kubeconfig, *arguments)
    started.set()
    _, said = process.communicate(timeout=120)
    assert (process.returncode, rule.fired) == (-9, 1), said
    # In place of the 15 s that its Lease would take to expire.
    staged.plane.call("PATCH", LEASE.format(home), {"spec": {"holderIdentity": ""}})


def test_undo_puts_back_what_a_kill_in_any_phase_has_left(stage, proxy):
    staged = stage(CASE)
    with closing(Endpoints(staged.plane)) as endpoints:
        for phase in ("tainted", "detached", "starting", "settled", *TAKING_BACK):
            kill_in(phase, staged, proxy)
            left = staged.leftovers()
            done = staged.run("undo")
            assert done.returncode == 0, done.stderr
            assert done.stdout == "No pod is detached any more, and no node has the steering taint.\n"
            assert ("a1" in left, "solo-0" in left) == (phase in list(PHASES)[:3], phase != "tainted"), phase
            assert pods_at_rest(staged, 1) == {"solo-0": "a1"}, phase
            # The next run would find the back-off of a refused eviction.
            staged.plane.call("DELETE", LEASE.format("kube-system"))
    assert all("solo-0" in ready for ready in endpoints.history)
    assert staged.run("undo").stdout.startswith("Nothing to undo")


@pytest.mark.parametrize("phase", [each if each == "detached" else pytest.param(each, marks=slow) for each in PHASES])
def test_a_later_run_finishes_the_move_or_takes_it_back(stage, proxy, phase):
    staged = stage(CASE)
    with closing(Endpoints(staged.plane)) as endpoints:
        kill_in(phase, staged, proxy)
        done = staged.run("run", "--policy", staged.policy)
        assert done.returncode == 0, done.stderr
        is_refused = phase in TAKING_BACK
        assert list(pods_at_rest(staged, 1).values()) == ["a1" if is_refused else "a2"]
    assert all(endpoints.history)
    assert staged.evicted() == ([] if is_refused else ["default/solo-0"])


def test_the_operator_finishes_the_surge_with_no_policy(stage, proxy, site):
    staged = stage(CASE)
    site.install(components=["surge", "steer"])
    kill_in("detached", staged, proxy, home="resettle")
    assert staged.leftovers() == ["solo-0", "a1"]
    site.start().wait_said("Evicted default/solo-0 from a1.")
    assert list(pods_at_rest(staged, 1).values()) == ["a2"]
    assert site.forbidden() == []


def test_the_operator_undoes_marks_that_have_no_record_once_their_time_is_up(stage, proxy, site):
    staged = stage(CASE)
    plane = staged.plane
    site.install(components=["surge", "steer"])
    kill_in("detached", staged, proxy, home="resettle")
    plane.call("DELETE", f"{GROUP}/namespaces/default/podmoves")

    overdue = {"resettle.dev/detached-until": "2020-01-01T00:00:00Z"}
    plane.call("PATCH", ORIGINAL, {"metadata": {"annotations": overdue}})
    ours = {"key": "resettle.dev/steering", "effect": "PreferNoSchedule"}
    for node, until_second in (("a1", "1577836800"), ("a2", "4000000000")):
        plane.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"taints": [ours | {"value": until_second}]}})
    site.start().wait_said("default/solo-0 is no longer detached.")
    assert staged.leftovers() == ["a2"]
    assert site.forbidden() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_takes_its_surge_back_before_it_ends(stage, number):
    staged = stage(CASE)
    # Under nohup the command would inherit that SIGHUP is ignored, and rightly go on.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    process = staged.start("run", "--policy", staged.policy, "--settle-time=5m")
    signal.signal(signal.SIGHUP, inherited)
    next(line for line in process.stderr if "must stay so" in line)
    process.send_signal(number)
    report, _ = process.communicate(timeout=120)
    assert process.returncode == 3
    assert "1 surge was taken back." in report
    assert pods_at_rest(staged, 1) == {"solo-0": "a1"}
