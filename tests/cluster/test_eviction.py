"""Each answer to an eviction is understood, and no answer makes the request go out again."""

import pytest
from msgspec.structs import replace

from resettle.cluster import eviction
from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.cluster.eviction import Answer, evict
from tests.support import faults
from tests.support.objects import item
from tests.support.processes import free_port, until
from tests.support.webhooks import denying, webhook

PATH = "/api/v1/namespaces/default/pods/web-0"
BUDGET = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web-0"


def read_pod(api, key="default/web-0"):
    return read_snapshot(api, ["Pod"]).pods[key]


def make_pod(plane, namespace="default"):
    spec = {"nodeName": "a1", "containers": [{"name": "main", "image": "example.invalid/app"}]}
    plane.create(item("v1", "Pod", "web-0", namespace, spec=spec))


@pytest.fixture
def pod(plane, api):
    make_pod(plane)
    return read_pod(api)


def is_leaving(plane):
    return "deletionTimestamp" in plane.call("GET", PATH)["metadata"]


def with_budgets(*budgets):
    return {"nodes": {"a1": {}}, "workloads": {"web": {"at": ["a1", "a1"], "budgets": list(budgets)}}}


@pytest.mark.parametrize(("grace", "seconds"), [(None, 30), (7, 7)])
def test_a_granted_eviction(api, plane, pod, grace, seconds):
    assert evict(api, pod, grace) == Answer("evicted")
    assert plane.call("GET", PATH)["metadata"]["deletionGracePeriodSeconds"] == seconds


def test_a_pod_that_has_left_is_gone_and_its_namesake_is_spared(api, plane, pod):
    plane.call("DELETE", PATH, {"gracePeriodSeconds": 0})
    assert evict(api, pod) == Answer("gone", 'pods "web-0" not found')

    make_pod(plane)
    plane.call("PATCH", f"{PATH}/status", {"status": {"phase": "Running"}})  # For a Pending pod the answer takes 10 s.
    assert evict(api, pod).result == "gone"
    assert evict(api, replace(pod, uid="")).result == "error"
    assert not is_leaving(plane)


def test_a_budget_that_is_spent_and_one_that_is_stale(stage, api, plane):
    staged = stage(with_budgets({"maxUnavailable": 0}))
    spent = evict(api, read_pod(api))
    assert (spent.result, spent.retry_after) == ("budget", None)
    assert "The disruption budget web-0 needs 2 healthy pods" in spent.message

    # With no controller, the status stays behind the new generation.
    plane.stop("kube-controller-manager")
    plane.call("PATCH", BUDGET, {"spec": {"maxUnavailable": 1}})
    stale = evict(api, read_pod(api))
    assert (stale.result, stale.retry_after) == ("budget", 10)
    assert "still being processed" in stale.message

    disrupted = dict.fromkeys((f"pod-{number}" for number in range(2001)), "2030-01-01T00:00:00Z")
    status = {"observedGeneration": 2, "disruptionsAllowed": 1, "disruptedPods": disrupted}
    plane.call("PATCH", f"{BUDGET}/status", {"status": status})
    assert evict(api, read_pod(api)).result == "budget"
    assert [code for _, code in staged.eviction_requests()] == [429, 429, 403]


def test_two_budgets_on_one_pod(stage, api):
    stage(with_budgets({"maxUnavailable": 1}, {"minAvailable": 1}))

    answer = evict(api, read_pod(api))

    assert answer.result == "refused"
    assert "more than one PodDisruptionBudget" in answer.message


def test_a_missing_permission_is_named(plane, pod, account):
    answer = evict(Api.connect(plane.kubeconfig(token=account("reader"))), pod)

    assert answer.result == "forbidden"
    assert answer.message.startswith("resettle lacks the permission to create pods/eviction: ")


def test_a_terminating_namespace(api, plane):
    plane.create(item("v1", "Namespace", "leaving"))
    make_pod(plane, "leaving")
    pod = read_pod(api, "leaving/web-0")
    plane.call("DELETE", "/api/v1/namespaces/leaving")

    answer = until(lambda: (found := evict(api, pod)).result != "evicted" and found, "admission to notice")

    assert answer.result == "refused"
    assert "because it is being terminated" in answer.message


def test_a_webhook_refuses_whatever_code_it_chooses(api, proxy, plane, pod):
    codes, status = (400, 401, 403, 404, 409, 429, 500), {"code": 400, "message": "migrating instead"}

    with webhook(plane, denying(status)):
        answers = [evict(api, pod) for status["code"] in codes]

    said = 'admission webhook "vm.example.com" denied the request: migrating instead'
    assert answers == [Answer("refused", said, may_migrate=code in (429, 500)) for code in codes]
    assert len(proxy.seen("POST")) == len(codes)


def test_a_webhook_that_is_down(api, plane, pod):
    with webhook(plane, faults.respond(503)):
        answer = evict(api, pod)

    assert (answer.result, is_leaving(plane)) == ("error", False)
    assert 'failed calling webhook "vm.example.com"' in answer.message


def test_an_admission_policy_refuses(api, plane, pod):
    version = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}
    freeze = {"expression": f"object.deleteOptions.preconditions.uid != '{pod.uid}'", "message": "a change freeze"}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [freeze | {"reason": "Forbidden"}]}
    plane.create(item(version, "ValidatingAdmissionPolicy", "freeze", spec=spec | {"failurePolicy": "Ignore"}))
    binding = {"policyName": "freeze", "validationActions": ["Deny"]}
    plane.create(item(version, "ValidatingAdmissionPolicyBinding", "freeze", spec=binding))

    answer = until(lambda: (found := evict(api, pod)).result != "evicted" and found, "the policy to take effect")

    assert answer.result == "refused"
    assert answer.message.endswith("denied request: a change freeze")


CONTENDED = 'Operation cannot be fulfilled on poddisruptionbudgets.policy "web": the object has been modified'
FAULTS = {
    "overload": (faults.respond(429, "Too many requests", {"Retry-After": "3"}), "throttled", False),
    "budget contended": (faults.respond(409, faults.status_object(409, "Conflict", CONTENDED)), "budget", False),
    "conflict": (faults.respond(409), "refused", False),
    "credentials expired": (faults.respond(401), "forbidden", False),
    "a gateway's 404": (faults.respond(404, "default backend - 404"), "error", False),
    "redirect": (faults.respond(307, "", {"Location": f"{PATH}/eviction"}), "error", False),
    "a portal's 200": (faults.respond(200, "<html>Sign in</html>"), "unknown", False),
    "reset": (faults.reset(), "unknown", False),
    "500": (faults.respond(500), "unknown", False),
    "500 after the deletion": (faults.replace_answer(500), "unknown", True),
    "504 after the deletion": (faults.replace_answer(504, "upstream timed out"), "unknown", True),
    "answer lost": (faults.drop_answer(), "unknown", True),
    "answer cut": (faults.cut_body(), "unknown", True),
    "time-out after the deletion": (faults.drop_answer(None), "unknown", True),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_never_sends_the_request_again(api, proxy, plane, pod, monkeypatch, name):
    fault, result, went_through = FAULTS[name]
    monkeypatch.setattr(eviction, "TIMEOUT", 0.5 if "time-out" in name else 30)
    proxy.on("POST", "/eviction$", fault)

    answer = evict(api, pod)

    assert (answer.result, answer.retry_after) == (result, 3 if name == "overload" else None)
    assert answer.message
    until(lambda: is_leaving(plane) == went_through, "the deletion")
    assert len(proxy.seen("POST")) == 1


def test_an_eviction_that_could_not_be_sent_did_not_happen(plane, pod):
    answer = evict(Api.connect(plane.kubeconfig(server=f"https://127.0.0.1:{free_port()}")), pod)

    assert answer.result == "error"
    assert answer.message.endswith("connection refused.")


def test_a_rotated_token_leaves_the_next_try_to_the_caller(proxy, plane, pod):
    kubeconfig = plane.kubeconfig(token="expired", server=proxy.url)
    api = Api.connect(kubeconfig)
    kubeconfig.write_text(proxy.kubeconfig.read_text())

    assert (evict(api, pod).result, len(proxy.seen("POST")), is_leaving(plane)) == ("throttled", 1, False)
    assert evict(api, pod) == Answer("evicted")
