"""The operator's proof that its rights to patch are confined, on the real API server and with its own token."""

from contextlib import closing

import pytest

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import is_transient
from resettle.cluster.rights import prove_confined
from resettle.errors import ClusterError
from tests.operator.harness import UNSCHEDULED, condition, retiring, shipped, wait_confined
from tests.support import faults
from tests.support.admin import path_of
from tests.support.objects import item, merged, taint
from tests.support.processes import until

POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
ACCEPTED = "the API server accepted a label"


def part(feature, kind):
    return next(each for each in shipped(feature) if each["kind"] == kind)


def connect(plane, server=None):
    return closing(Api.connect(plane.kubeconfig(token=plane.token("resettle", "resettle"), server=server)))


def doubt(api, feature, namespace=""):
    """Why the right is not proven to be confined, or an empty string if it is."""
    try:
        prove_confined(api, feature, namespace)
    except ClusterError as error:
        return str(error)
    return ""


def test_only_a_refusal_by_the_feature_s_own_policy_is_proof(site, plane, proxy):
    site.install(crds=False)
    with connect(plane, proxy.url) as api:
        until(lambda: "no such object" in doubt(api, "surge"), "the operator to see that there is no pod")
        pods = [plane.create(item("v1", "Pod", name, "default", spec=UNSCHEDULED)) for name in ("first", "second")]
        plane.create(item("v1", "Node", "a1"))
        assert "cannot patch resource" in doubt(api, "surge")

        site.install_components(["surge", "steer"])
        assert (doubt(api, "surge"), doubt(api, "steer")) == ("", "")
        assert doubt(api, "surge", "kube-public") == "", "An empty namespace must not fail a run."
        gone = proxy.on("PATCH", "/pods/first$", faults.respond(404))
        assert (doubt(api, "surge"), gone.fired) == ("", 1)

        quoted = """admission webhook "w" denied the request: ValidatingAdmissionPolicy 'resettle-steer' with binding"""
        proxy.on("PATCH", "/nodes/", faults.respond(403, faults.status_object(403, "Forbidden", quoted)))
        assert "admission webhook" in doubt(api, "steer")
        proxy.on("PATCH", "/nodes/", faults.respond(503))
        with pytest.raises(ClusterError, match="not proven to be confined") as raised:
            prove_confined(api, "steer")
        assert is_transient(raised.value), "The run must be resumed."

        # Surge's binding only warns. Steer's names another policy, with the same rules.
        plane.call("PATCH", path_of(part("surge", BINDING)), {"spec": {"validationActions": ["Warn"]}})
        plane.create(merged(part("steer", POLICY), {"metadata": {"name": "other"}}))
        plane.call("PATCH", path_of(part("steer", BINDING)), {"spec": {"policyName": "other"}})
        until(lambda: ACCEPTED in doubt(api, "surge"), "a warning to be no proof")
        until(lambda: f"{POLICY} 'other'" in doubt(api, "steer"), "another policy's refusal to be no proof")
        assert [plane.find(path_of(each))["metadata"].get("labels") for each in pods] == [None, None]


def test_an_unconfined_right_alerts_and_serves_only_to_put_things_back(stage, site, plane):
    staged = stage(retiring(web=1))
    site.install(components=["surge", "steer"])
    missing = {"surge": part("surge", BINDING), "steer": part("steer", POLICY)}
    for each in missing.values():
        plane.call("DELETE", path_of(each))
    with connect(plane) as api:
        until(lambda: all(ACCEPTED in doubt(api, each) for each in missing), "both rights to be unconfined")
    leave_as_after_a_crash(plane)
    assert staged.leftovers() == ["web-0", "b1"]

    # There is no policy yet.
    operator = site.start()
    operator.wait_said("default/web-0 is no longer detached.")
    assert staged.leftovers() == []
    assert [operator.metric("resettle_right_unconfined", feature=each) for each in missing] == [1, 1]
    assert [line["level"] for line in operator.said(ACCEPTED)] == ["error", "error"]

    staged.settle()
    for feature in missing:
        site.add_policy(feature, now=True, **{feature: {"enabled": True}})
        site.wait_for_run(feature, "Failed")
        message = condition(site.policy(feature), "LastRunSucceeded")["message"]
        assert ACCEPTED in message
        assert f"Check that the {POLICY} resettle-{feature} and its binding exist" in message
    assert (staged.evicted(), staged.leftovers(), site.moves()) == ([], [], {})

    site.add_policy("unset", now=True, dryRun=True)
    report = site.wait_for_run("unset")["report"]
    assert [move["surge"] for move in report["moves"]] == [False]
    assert [ACCEPTED in note for note in report["notes"] if note.startswith("No pod surges.")] == [True]

    # Steer's right is still unconfined, but this policy does not use it.
    plane.create(missing["surge"])
    wait_confined(plane, "surge")
    site.edit("unset", dryRun=False)
    run = site.run("unset")
    assert (run["status"]["result"], staged.evicted()) == ("Completed", ["default/web-0"])
    assert [move["spec"]["method"] for move in site.moves().values()] == ["Surge"]


def leave_as_after_a_crash(plane):
    """Detaches web-0 as release 3355c25 did, and taints b1, with deadlines that have passed."""
    path = "/api/v1/namespaces/default/pods/web-0"
    metadata = plane.call("GET", path)["metadata"]
    [owner] = metadata["ownerReferences"]
    labels = {"pod-template-hash": None, "resettle.dev/detached": metadata["labels"]["pod-template-hash"]}
    annotations = {
        "resettle.dev/detached-from": f"{owner['name']}/{owner['uid']}",
        "resettle.dev/detached-until": "2020-01-01T00:00:00Z",
    }
    plane.call("PATCH", path, {"metadata": {"labels": labels, "annotations": annotations}})
    steering = taint("resettle.dev/steering=1577836800:PreferNoSchedule")
    plane.call("PATCH", "/api/v1/nodes/b1", {"spec": {"taints": [steering]}})
