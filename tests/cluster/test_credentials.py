"""Credentials are found as kubectl finds them, and each way of lacking them gets one clear line."""

import json
import os
import subprocess
from itertools import product

import pytest
from kubernetes.config import incluster_config

from resettle.cluster.auth import credentials
from resettle.cluster.cache import reading
from resettle.cluster.client.api import Api
from resettle.cluster.client.transport import proxy_for
from tests.support import binaries, faults
from tests.support.kubeconfigs import NOWHERE, cluster_of, failure, piped, who, write
from tests.support.processes import free_port


@pytest.fixture(autouse=True)
def no_other_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERC", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
        monkeypatch.delenv(name, raising=False)


def test_the_flag_beats_the_variable_which_beats_the_home_folder(tmp_path, monkeypatch):
    def config(name, port):
        return write(tmp_path / name, {"server": f"https://127.0.0.1:{port}"}, {}, f"c{port}", namespace=f"n{port}")

    config(".kube/config", 1)
    assert Api.connect().url == "https://127.0.0.1:1"

    (tmp_path / "empty").touch()
    listed = [tmp_path / "absent", tmp_path / "empty", config("first", 2), config("second", 3)]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, listed)))
    assert (Api.connect().url, Api.connect().namespace) == ("https://127.0.0.1:2", "n2")
    assert Api.connect(context="c3").url == "https://127.0.0.1:3"
    assert Api.connect(config("flag", 4)).url == "https://127.0.0.1:4"


def test_no_kubeconfig(tmp_path):
    assert failure() == f"There is no kubeconfig at {tmp_path}/.kube/config. Name one with --kubeconfig or KUBECONFIG."

    write(tmp_path / ".kube/config", {"server": NOWHERE}, {})
    assert failure(tmp_path / "typo").startswith(f"There is no kubeconfig at {tmp_path}/typo.")


def test_a_wrong_context(tmp_path):
    path = write(tmp_path / "config", {"server": NOWHERE}, {})

    assert failure(path, "two") == f"The kubeconfig {path} has no context named two. Pass --context with one of: one."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "sets no current-context. It has no contexts at all."),
        ("users:\n- user: {token: s3cret\n", "is not valid YAML, at line 3."),
        ("[s3cret]", "cannot be used"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: gone}}]}", "with name gone"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], "
            "users: [{name: a, token: s3cret}]}",
            "Expected key user",
        ),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {}}]}",
            "names no server",
        ),
    ],
)
def test_a_broken_kubeconfig_is_not_quoted(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)

    message = failure(tmp_path / "config")

    assert cause in message
    assert "s3cret" not in message


def test_a_token_that_was_pasted_with_a_line_break(tmp_path):
    message = failure(write(tmp_path / "config", {"server": NOWHERE}, {"token": "s3c\nret"}))

    assert message.endswith("holds a line break, or another character that no token has.")


def test_an_unreachable_server(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FIRST_CONTACT_PATIENCE", 0.05)
    server = f"https://127.0.0.1:{free_port()}"

    message = failure(write(tmp_path / "config", {"server": server}, {}))

    assert message == f"Cannot connect to the API server at {server}: connection refused."


def test_a_server_that_is_not_an_api_server(proxy):
    proxy.on("GET", "", faults.respond(200, {"hello": "world"}))

    assert failure(proxy.kubeconfig) == f"The server at {proxy.url} tells no Kubernetes version. Is it an API server?"


def test_certificates_are_checked_unless_the_kubeconfig_says_otherwise(plane, tmp_path):
    user, path = {"token": plane.tokens["resettle"]}, tmp_path / "config"
    untrusted = f"The certificate of the API server at {plane.url} cannot be trusted: "
    (tmp_path / "garbage").write_text("no certificate")

    assert failure(write(path, {"server": plane.url}, user)).startswith(f"{untrusted}self")
    assert failure(write(path, cluster_of(plane) | {"tls-server-name": "other"}, user)).startswith(f"{untrusted}Host")
    assert "cannot be read" in failure(write(path, cluster_of(plane) | {"certificate-authority": "garbage"}, user))
    write(path, {"server": plane.url, "insecure-skip-tls-verify": True}, user)
    assert who(Api.connect(path))["username"] == "resettle"


def test_a_client_certificate_that_is_replaced(plane, tmp_path):
    def issue(name):
        openssl, key = binaries.tool("openssl"), plane.dir / "accounts.key"
        request = [openssl, "req", "-new", "-key", key, "-subj", f"/CN={name}"]
        signing = [openssl, "x509", "-req", "-CA", plane.client_authority, "-CAkey", key, "-set_serial", "2"]
        asked = subprocess.run(request, check=True, capture_output=True).stdout
        subprocess.run([*signing, "-out", tmp_path / "client.crt"], input=asked, check=True, capture_output=True)
        return {"client-certificate": "client.crt", "client-key": str(key)}

    api = Api.connect(write(tmp_path / "config", cluster_of(plane), issue("first")))
    assert who(api)["username"] == "first"

    issue("second")
    api._credentials.renew(api._credentials.current())
    assert who(api)["username"] == "second"


def test_a_path_starts_at_the_file_that_has_it(tmp_path, monkeypatch):
    user = {"client-certificate": "client.crt", "client-certificate-data": "", "client-key": "client.key"}
    clusters = write(tmp_path / "clusters/config", {"server": NOWHERE, "certificate-authority": "ca.crt"}, {})
    clusters.write_text(json.dumps(json.loads(clusters.read_text()) | {"users": []}))
    write(tmp_path / "users/config", {}, user)
    for folder, name in product(["clusters", "users"], ["ca.crt", "client.crt", "client.key"]):
        (tmp_path / folder / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["clusters/config", "users/config"]))

    found = credentials.Credentials(None, None).latest.configuration

    assert found.ssl_ca_cert == f"{tmp_path}/clusters/ca.crt"
    assert (found.cert_file, found.key_file) == (f"{tmp_path}/users/client.crt", f"{tmp_path}/users/client.key")


@pytest.mark.parametrize(
    ("token", "in_file", "sent"),
    [("old", "rotated\n", "rotated"), ("", "rotated", "rotated"), ("old", "\n", "old"), ("old", None, "old")],
)
def test_a_token_file_that_can_be_read_beats_the_token(tmp_path, token, in_file, sent):
    if in_file:
        (tmp_path / "token").write_text(in_file)
    path = write(tmp_path / "config", {"server": NOWHERE}, {"token": token, "tokenFile": "token"})

    assert Api.connect(path).login().headers == [("Authorization", f"Bearer {sent}")]


def test_a_missing_token_file_with_no_token_is_named(tmp_path):
    assert f"{tmp_path}/gone" in failure(write(tmp_path / "config", {"server": NOWHERE}, {"tokenFile": "gone"}))


def test_expired_credentials(plane):
    path = plane.kubeconfig(token="expired")

    assert failure(path) == (
        f"The API server at {plane.url} does not accept the credentials of the context test of the kubeconfig {path} "
        "(401). They may have expired."
    )


@pytest.mark.parametrize(("first", "seconds"), [("expired", 3600), ("admin", 0)])
def test_a_token_file_is_read_again_after_a_401_and_in_time(plane, tmp_path, monkeypatch, first, seconds):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", seconds)
    (tmp_path / "token").write_text(plane.tokens.get(first, first))
    api = Api.connect(write(tmp_path / "config", cluster_of(plane), {"tokenFile": "token"}))

    (tmp_path / "token").write_text(plane.tokens["resettle"] + "\n")

    assert who(api)["username"] == "resettle"


def test_a_reload_never_moves_to_another_context_or_server(plane, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0)
    path = write(tmp_path / "config", cluster_of(plane), {"token": plane.tokens["resettle"]})
    api = Api.connect(path)

    write(path, cluster_of(plane), {"token": plane.tokens["admin"]}, name="two")
    assert who(api)["username"] == "resettle"
    write(path, {"server": NOWHERE}, {"token": plane.tokens["admin"]})
    assert who(api)["username"] == "resettle"


def test_in_a_pod_the_service_account_is_used_and_its_token_may_rotate(plane, account, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("expired")
    (tmp_path / "namespace").write_text("tools")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.certificate))
    monkeypatch.setattr(credentials, "_POD_NAMESPACE", tmp_path / "namespace")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    api = Api.connect()

    (tmp_path / "token").write_text(token := account("operator"))

    assert (who(api)["username"], api.namespace) == ("system:serviceaccount:default:operator", "tools")
    assert api.login().headers == [("Authorization", f"bearer {token}")]


def test_a_kubeconfig_from_a_pipe_is_read_once_and_kept(plane, monkeypatch):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0)
    with piped(plane.kubeconfig().read_bytes()) as path:
        api = Api.connect(path)
        api._credentials.renew(api.login())

        assert who(api)["username"] == "resettle"


@pytest.mark.parametrize("name", ["azure", "gcp"])
def test_an_auth_provider_that_kubectl_has_dropped_is_named(tmp_path, name):
    provider = {"name": name, "config": {"access-token": "old", "cmd-path": "touch", "cmd-args": f"{tmp_path}/ran"}}

    message = failure(write(tmp_path / "config", {"server": NOWHERE}, {"auth-provider": provider}))

    assert f"has the auth-provider {name}, which kubectl does not support either. Use a credential plugin" in message
    assert not (tmp_path / "ran").exists()


def test_impersonation_is_honoured(plane, tmp_path):
    user = {"token": plane.tokens["admin"], "as": "viewer", "as-groups": ["a", "b"], "as-user-extra": {"x/y": ["z"]}}

    found = who(Api.connect(write(tmp_path / "config", cluster_of(plane), user)))

    assert found == {"username": "viewer", "groups": ["a", "b", "system:authenticated"], "extra": {"x/y": ["z"]}}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_proxy_url_applies_to_loopback_but_the_environments_proxy_does_not(plane, tmp_path, monkeypatch, scheme):
    monkeypatch.setattr(reading, "FIRST_CONTACT_PATIENCE", 0)
    closed, user = f"{scheme}://127.0.0.1:{free_port()}", {"token": plane.tokens["resettle"]}
    monkeypatch.setenv("HTTPS_PROXY", closed)

    assert who(Api.connect(write(tmp_path / "config", cluster_of(plane), user)))["username"] == "resettle"
    message = failure(write(tmp_path / "config", cluster_of(plane) | {"proxy-url": closed}, user))
    assert message == f"Cannot connect to the API server at {plane.url} through its proxy: connection refused."


@pytest.fixture
def chosen_proxy(tmp_path, monkeypatch):
    """Return the proxy for a server under these variables. No request is made."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def choose(server, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        path = write(tmp_path / "config", {"server": server}, {})
        return proxy_for(credentials.Credentials(str(path), None).latest)

    return choose


@pytest.mark.parametrize(
    ("scheme", "variables", "proxy"),
    [
        ("https", {"ALL_PROXY": "http://a", "all_proxy": "http://a", "HTTP_PROXY": "http://a"}, None),
        ("http", {"ALL_PROXY": "http://a", "HTTPS_PROXY": "http://a"}, None),
        ("http", {"http_proxy": "a:3128"}, "http://a:3128"),
        ("https", {"HTTPS_PROXY": "http://a", "https_proxy": "http://b"}, "http://a"),
        ("https", {"HTTPS_PROXY": "", "https_proxy": "http://b"}, "http://b"),
        ("https", {"HTTPS_PROXY": "http://a", "NO_PROXY": "other", "no_proxy": "*"}, "http://a"),
    ],
)
def test_only_kubectls_variables_choose_a_proxy(chosen_proxy, scheme, variables, proxy):
    assert chosen_proxy(f"{scheme}://api.corp.test", **variables) == proxy


@pytest.mark.parametrize(
    ("host", "exempting", "others"),
    [
        (
            "api.corp.test",
            ["*", "a, CORP.test", ".corp.test", "*.corp.test", "api.corp.test:443"],
            ["", "orp.test", ".api.corp.test", "api.corp.test:6443"],
        ),
        ("192.0.2.1:6443", ["192.0.2.1", "192.0.2.0/24", "192.0.2.1:6443"], ["192.0.2.1:443", "2001:db8::/32"]),
        ("[2001:db8::1]", ["2001:db8::1", "2001:db8::/32", "[2001:db8::1]:443"], ["2001:db8::2"]),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(chosen_proxy, host, exempting, others):
    found = {
        each: chosen_proxy(f"https://{host}", HTTPS_PROXY="http://a", NO_PROXY=each) for each in exempting + others
    }

    assert found == dict.fromkeys(exempting) | dict.fromkeys(others, "http://a")


def test_a_kubeconfig_in_a_code_page_is_to_be_saved_as_utf_8(tmp_path):
    path = write(tmp_path / "config", {"server": NOWHERE}, {"token": "a"})
    path.write_bytes("# Büro\n".encode("cp1252") + path.read_bytes())

    assert failure(path).endswith("has a character that YAML does not allow. Save it as UTF-8.")
