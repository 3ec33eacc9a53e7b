from contextlib import closing

import pytest

from resettle.cluster.cache import watching
from resettle.cluster.client import retries
from resettle.cluster.client.api import Api
from tests.support.objects import item
from tests.support.processes import until


@pytest.fixture
def api(proxy):
    """The client under test, behind the proxy."""
    with closing(Api.connect(proxy.kubeconfig)) as connected:
        yield connected


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(retries, "LONGEST_PAUSE", 0.2)
    monkeypatch.setattr(watching, "URGENT_WATCH_SECONDS", 1)


@pytest.fixture
def account(plane):
    """account(name, *rules) makes a ServiceAccount and returns its token. A rule is (verbs, resources)."""

    def make(name, *rules):
        rbac = "rbac.authorization.k8s.io"
        granted = [{"apiGroups": ["*"], "verbs": verbs, "resources": resources} for verbs, resources in rules]
        marker = {"apiGroups": [""], "verbs": ["get"], "resources": ["markers"]}
        plane.create(item("v1", "ServiceAccount", name, "default"))
        plane.create(item(f"{rbac}/v1", "ClusterRole", name, rules=[*granted, marker]))
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
        role = {"apiGroup": rbac, "kind": "ClusterRole", "name": name}
        plane.create(item(f"{rbac}/v1", "ClusterRoleBinding", name, subjects=subjects, roleRef=role))
        asked = {"user": f"system:serviceaccount:default:{name}"}
        asked["resourceAttributes"] = {"verb": "get", "resource": "markers"}
        review = item("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=asked)
        until(lambda: plane.create(review)["status"]["allowed"], "the role to take effect")
        return plane.token("default", name)

    return make
