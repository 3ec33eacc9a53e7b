"""Kubeconfigs for the tests of logins, and what comes of using them."""

import json
import os
from contextlib import contextmanager

import pytest

from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from tests.support.objects import item

NOWHERE = "https://127.0.0.1:1"


def write(path, cluster, user, name="one", **context):
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name} | context}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return path


def cluster_of(plane):
    return {"server": plane.url, "certificate-authority": str(plane.certificate)}


def who(api):
    review = item("authentication.k8s.io/v1", "SelfSubjectReview", "")
    return api.json("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=review)["status"]["userInfo"]


def failure(kubeconfig=None, context=None):
    with pytest.raises(ClusterError) as raised:
        read_snapshot(Api.connect(kubeconfig, context), ["Node"])
    assert "\n" not in str(raised.value)
    return str(raised.value)


@contextmanager
def piped(data):
    """A path such as a shell's <(...) gives."""
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
