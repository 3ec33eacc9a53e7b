"""A real admission webhook on evictions, served on loopback. The cluster must have the pod default/web-0."""

import base64
import json
from contextlib import contextmanager

from tests.support.admin import ApiError
from tests.support.objects import item
from tests.support.processes import until
from tests.support.proxy import Proxy

PATH = "/api/v1/namespaces/default/pods/web-0"


def denying(status):
    def deny(exchange):
        review = json.loads(exchange.asked.body)
        response = {"uid": review.pop("request")["uid"], "allowed": False, "status": status}
        exchange.reply(200, review | {"response": response})

    return deny


@contextmanager
def webhook(plane, handler):
    with Proxy(plane) as server:
        server.on("POST", "", handler, times=None)
        authority = base64.b64encode(plane.certificate.read_bytes()).decode()
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}
        hook = {"name": "vm.example.com", "clientConfig": {"url": server.url, "caBundle": authority}, "rules": [rule]}
        hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        plane.create(item("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "vm", webhooks=[hook]))
        until(lambda: refuses_a_dry_run(plane), "the webhook to be called")
        yield
        plane.call("DELETE", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/vm")
    until(lambda: not refuses_a_dry_run(plane), "the webhook to be forgotten")


def refuses_a_dry_run(plane):
    try:
        plane.call("POST", f"{PATH}/eviction?dryRun=All", item("policy/v1", "Eviction", "web-0", "default"))
    except ApiError:
        return True
    return False
