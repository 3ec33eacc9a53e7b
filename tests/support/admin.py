"""The tests' own client, which shares no code with the one under test."""

import json

import urllib3

from tests.support.objects import item


class ApiError(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text[:600]}")
        self.status = status


# What a call raises while the API server is down, or when an object is gone.
FAILURES = (OSError, ApiError, urllib3.exceptions.HTTPError)
NAMESPACED = {"Pod", "Service", "PersistentVolumeClaim", "PodDisruptionBudget", "ResourceQuota", "LimitRange"}


def collection_path(given):
    kind, version = given["kind"].lower(), given["apiVersion"]
    plural = kind[:-1] + "ies" if kind.endswith("y") else kind + ("es" if kind.endswith("s") else "s")
    namespace = given["metadata"].get("namespace", "default" if given["kind"] in NAMESPACED else None)
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def path_of(given):
    return f"{collection_path(given)}/{given['metadata']['name']}"


class Admin:
    def __init__(self, url, certificate, token):
        self.url, self.certificate, self._token = url, certificate, token
        retries = urllib3.Retry(2, respect_retry_after_header=False)
        self._pool = urllib3.PoolManager(ca_certs=str(certificate), maxsize=16, timeout=120, retries=retries)

    def _send(self, method, path, body=None, content_type=None, **options):
        content_type = content_type or ("application/merge-patch+json" if method == "PATCH" else "application/json")
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body)
        response = self._pool.request(method, self.url + path, body=data, headers=headers, **options)
        if response.status >= 300:
            raise ApiError(response.status, response.data.decode())
        return response

    def call(self, method, path, body=None, content_type=None):
        """A PATCH is a merge patch unless `content_type` says otherwise."""
        text = self._send(method, path, body, content_type).data.decode()
        return json.loads(text) if text.startswith("{") else text

    def find(self, path):
        """The object, or None for a 404."""
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise

    def items(self, path):
        return self.call("GET", path)["items"]

    def create(self, given):
        return self.call("POST", collection_path(given), given)

    def apply(self, given):
        """Creates or updates the object."""
        return self.call(
            "PATCH", f"{path_of(given)}?fieldManager=test&force=true", given, "application/apply-patch+yaml"
        )

    def watch(self, path, version):
        """The open response, whose lines are the events after that resourceVersion."""
        return self._send("GET", f"{path}?watch=1&resourceVersion={version}", preload_content=False, timeout=None)

    def token(self, namespace, account, seconds=3600):
        """A token of a ServiceAccount that exists."""
        request = item("authentication.k8s.io/v1", "TokenRequest", account, spec={"expirationSeconds": seconds})
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, request)["status"]["token"]
