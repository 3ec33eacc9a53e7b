"""The operator gets over what goes wrong around it, with nobody's help."""

import json

import pytest

from tests.operator.harness import EVICTION, MOVES, assert_finished_safely, retiring
from tests.support import faults
from tests.support.objects import item
from tests.support.processes import until

slow = pytest.mark.slow


def test_it_starts_before_its_crds_and_goes_on_after_its_token_is_replaced(stage, site, proxy, plane):
    staged = stage(retiring(web=2))
    site.install(crds=False)
    kubeconfig = plane.kubeconfig(token=plane.token("resettle", "resettle"), server=proxy.url)
    operator = site.start(kubeconfig=kubeconfig)
    until(lambda: "deschedulerpolicies.resettle.dev is not installed" in operator.get("/readyz")[1], "the cause")
    assert (operator.get("/readyz")[0], operator.get("/healthz")[0]) == (503, 200)
    site.install_crds()
    until(lambda: proxy.watches("deschedulerpolicies"), "the watch on policies")

    def rotate(_):
        """The old token dies with its ServiceAccount."""
        old = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]
        plane.call("DELETE", "/api/v1/namespaces/resettle/serviceaccounts/resettle")
        plane.create(item("v1", "ServiceAccount", "resettle", "resettle"))
        plane.kubeconfig(token=plane.token("resettle", "resettle"), server=proxy.url).replace(kubeconfig)
        # The API server would trust it for ten seconds more.
        refuse = faults.respond(401, faults.status_object(401, "Unauthorized"))
        proxy.on("*", "", lambda e: refuse(e) if old in e.asked.headers["Authorization"] else e.pass_on(), times=None)
        proxy.cut_watches()

    rotated = proxy.on(*EVICTION, faults.after(rotate))
    site.add_policy(now=True, limits={"maxInFlight": 1})
    site.wait_for_run(result="Completed")
    assert rotated.fired
    assert_finished_safely(staged, {"web": 2})
    token = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]
    until(
        lambda: any(token in each.asked.headers["Authorization"] for each in proxy.watches("policies")), "a new watch"
    )


@slow
@pytest.mark.parametrize(
    ("program", "moment"),
    [
        ("kube-apiserver", EVICTION),
        ("etcd", EVICTION),
        ("kube-apiserver", ("GET", "/api/v1/nodes$")),
        ("etcd", ("PUT", "/status$")),
    ],
    ids=lambda value: value if isinstance(value, str) else value[1],
)
def test_it_finishes_the_work_after_a_restart_of(stage, site, proxy, plane, program, moment):
    staged = stage(retiring(web=3))
    operator = site.install().start(via=proxy).wait_leading()
    site.add_policy(limits={"maxInFlight": 1})
    until(site.status, "the policy to be read")
    stopped = proxy.on(*moment, faults.after(lambda _: plane.stop(program)))
    site.request_run()
    until(lambda: stopped.fired and program not in plane.processes, f"{program} to be stopped")
    operator.wait_said("Cannot")
    assert operator.get("/healthz")[0] == 200
    plane.start_api()
    site.wait_for_run(result="Completed", seconds=240)
    assert_finished_safely(staged, {"web": 3})
    operator.wait_ready()


@slow
def test_a_run_is_recorded_once_though_each_write_loses_its_answer(stage, site, proxy):
    staged = stage(retiring(web=2))
    site.install().start(via=proxy).wait_leading()
    lost = [
        proxy.on("POST", "/default/podmoves$", faults.drop_answer()),
        proxy.on("POST", "/deschedulerruns$", faults.drop_answer()),
        proxy.on("GET", "/deschedulerruns$", faults.respond(503)),
    ]
    site.add_policy(now=True)
    site.wait_for_run(result="Completed", seconds=50)  # Less than an eviction that was in doubt would cost.
    assert [rule.fired for rule in lost] == [1, 1, 1]
    assert (site.endings(), len(site.plane.items(MOVES))) == ([("RunNow", "Completed")], 2)
    assert_finished_safely(staged, {"web": 2})
