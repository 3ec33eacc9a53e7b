"""An OIDC login is refreshed without breaking it for kubectl."""

import base64
import errno
import json
import logging
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from resettle.cluster.auth import credentials, oidc, token_store
from resettle.cluster.auth.token_store import with_tokens
from resettle.cluster.client.api import Api
from resettle.errors import ClusterError
from tests.support import binaries
from tests.support.control_plane import Plane
from tests.support.kubeconfigs import NOWHERE, cluster_of, failure, piped, write
from tests.support.oidc import Provider
from tests.support.processes import ProcessGroup, until
from tests.support.staged_case import RESETTLE


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Provider(tmp_path_factory.mktemp("provider")) as started:
        yield started


@pytest.fixture
def provider(running, monkeypatch):
    monkeypatch.setattr(oidc, "RACE_SECONDS", 0)
    running.reset()
    return running


@pytest.fixture
def path(provider, tmp_path):
    """A kubeconfig whose ID token has expired."""
    return store(tmp_path / "config", provider.log_in())


def store(path, config, cluster=None):
    return write(path, cluster or {"server": NOWHERE}, {"auth-provider": {"name": "oidc", "config": config}})


def stored(path):
    return yaml.safe_load(path.read_bytes())["users"][0]["user"]["auth-provider"]["config"]


def token_of(api):
    return dict(api.login().headers)["Authorization"].removeprefix("Bearer ")


def assert_refreshed_once(api, path, provider):
    config = stored(path)
    assert token_of(api) == config["id-token"]
    assert (provider.valid, len(provider.presented)) == ({config["refresh-token"]}, 1)


def cause(path):
    start = f"The OIDC login of the context one of the kubeconfig {path} has expired, and cannot be refreshed. "
    message = failure(path)
    assert message.startswith(start)
    return message.removeprefix(start)


@pytest.mark.plane
def test_resettle_and_kubectl_take_turns_with_a_provider_that_rotates(provider, tmp_path):
    kubectl = binaries.tool("kubectl")
    provider.seconds = 10  # The server accepts it, but both programs count it as expired, so each one refreshes.

    def run(*command):
        done = subprocess.run([*command, "--kubeconfig", path], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "s3cret" not in done.stdout + done.stderr
        return done.stdout

    with Plane(api_flags=provider.api_flags) as plane:
        path = store(tmp_path / "config", provider.log_in(), cluster_of(plane))
        whoami = [kubectl, "auth", "whoami", "--cache-dir", tmp_path / "cache", "-o=jsonpath={..username}"]
        plan = [RESETTLE, "plan", "--preset", "first-report", "-o", "json"]

        assert [json.loads(run(*plan))["moves"] for _ in range(2)] == [[], []]
        assert len(provider.presented) >= 2
        assert run(*whoami) == "jane"
        assert json.loads(run(*plan))["moves"] == []  # Now the file is as kubectl writes it.

    assert len(set(provider.presented)) == len(provider.presented)
    assert provider.valid == {stored(path)["refresh-token"]}


def test_a_token_with_a_minute_left_is_used_and_the_file_is_left_alone(provider, tmp_path):
    path = store(tmp_path / "config", provider.log_in(60))
    before = path.read_bytes()

    assert token_of(Api.connect(path)) == stored(path)["id-token"]
    assert (provider.presented, path.read_bytes()) == ([], before)


def test_only_the_first_file_that_has_the_user_is_written(provider, path, tmp_path, monkeypatch):
    contexts = tmp_path / "contexts"
    contexts.write_text(json.dumps(json.loads(path.read_text()) | {"users": None}))
    shadowed = store(tmp_path / "shadowed", stored(path))
    before = [contexts.read_bytes(), shadowed.read_bytes()]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [contexts, path, shadowed])))

    assert_refreshed_once(Api.connect(), path, provider)
    assert [contexts.read_bytes(), shadowed.read_bytes()] == before
    assert sorted(tmp_path.iterdir()) == [path, contexts, shadowed]


@pytest.mark.parametrize("link_to", [Path.symlink_to, Path.hardlink_to])
def test_links_the_mode_and_the_owner_survive(provider, path, tmp_path, link_to):
    link = tmp_path / "home" / "link"
    link.parent.mkdir()
    link_to(link, path)
    path.chmod(0o640)
    if os.geteuid() == 0:  # As under sudo.
        os.chown(path, 1234, 1234)
    before = path.stat()

    assert_refreshed_once(Api.connect(link), path, provider)
    after = path.stat()
    assert link.samefile(path)
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_file_that_is_mounted_by_itself_is_written_in_place(provider, path, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", failing(errno.EBUSY))

    assert_refreshed_once(Api.connect(path), path, provider)
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_breaks_off_leaves_the_old_file_whole(provider, path, monkeypatch):
    before = path.read_bytes()
    provider.on_refresh = lambda: monkeypatch.setattr(os, "fsync", failing(errno.EIO))

    assert (
        cause(path) == f"The new tokens could not be saved in {path}: Input/output error. You may have to log in again."
    )
    assert path.read_bytes() == before


def test_the_token_is_not_spent_unless_the_next_can_be_saved(provider, path, monkeypatch):
    def refusal(path, why):
        return (
            f"New tokens could not be saved in {path} ({why}), so the refresh-token was not used. "
            "Use a kubeconfig that can be written, or refresh the login with kubectl where the original is kept."
        )

    with piped(path.read_bytes()) as pipe:
        assert cause(pipe) == refusal(pipe, "it is not a file, but a pipe or the like")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    assert cause(path) == refusal(path, "its folder takes no new file: No space left on device")
    path.chmod(0o400)
    assert cause(path) == refusal(path, "it is read-only")
    assert provider.presented == []


def test_a_lock_that_kubectl_left_is_named_and_nothing_is_spent(provider, path, monkeypatch):
    monkeypatch.setattr(token_store, "LOCK_SECONDS", 0.05)
    lock = path.with_suffix(".lock")
    lock.touch()

    assert cause(path) == f"The kubeconfig is locked. If no kubectl is running, delete {lock}."
    assert (provider.presented, lock.exists()) == ([], True)


def test_kubectl_may_write_while_the_provider_is_asked_and_its_change_is_kept(provider, path):
    lock = path.with_suffix(".lock")
    changed = json.loads(path.read_text()) | {"preferences": {"colors": True}}

    def finish():
        path.write_text(json.dumps(changed))
        lock.unlink()

    def begin():
        lock.touch(exist_ok=False)
        path.write_text("")
        threading.Timer(0.2, finish).start()

    provider.on_refresh = begin

    assert_refreshed_once(Api.connect(path), path, provider)
    assert json.loads(path.read_text())["preferences"] == {"colors": True}


@pytest.mark.parametrize(("moment", "requests"), [("on_discovery", 0), ("on_refresh", 1)])
def test_the_tokens_of_a_kubectl_that_refreshes_first_are_used(provider, path, moment, requests):
    def refresh():
        provider.valid.clear()
        store(path, provider.log_in(3600))

    setattr(provider, moment, refresh)

    assert token_of(Api.connect(path)) == stored(path)["id-token"]
    assert (provider.valid, len(provider.presented)) == ({stored(path)["refresh-token"]}, requests)


def test_a_new_login_meanwhile_is_not_overwritten(provider, path):
    newer = provider.log_in(3600)
    provider.on_refresh = lambda: store(path, newer) and None

    Api.connect(path)

    assert stored(path) == newer


def test_several_clients_at_once_spend_the_token_once(provider, path):
    """They share nothing but the file, as processes would."""
    with ThreadPoolExecutor(6) as pool:
        apis = list(pool.map(Api.connect, [path] * 6))

    for api in apis:
        assert_refreshed_once(api, path, provider)


def test_a_token_that_expires_during_a_run_is_refreshed_once_for_all_threads(provider, tmp_path):
    path = store(tmp_path / "config", provider.log_in(10.5))
    first = stored(path)["id-token"]
    api = Api.connect(path)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: until(lambda: token_of(api) != first, "a new token", 30), range(6)))

    assert_refreshed_once(api, path, provider)


def test_a_provider_that_fails_during_a_run_is_not_asked_for_every_request(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0)
    monkeypatch.setattr(credentials, "FIRST_PAUSE", 60)
    path = store(tmp_path / "config", provider.log_in(3600))
    first = stored(path)["id-token"]
    api = Api.connect(path)
    store(path, provider.log_in())
    provider.on_refresh = lambda: (503, "down")

    assert [token_of(api) for _ in range(3)] == [first] * 3
    with pytest.raises(ClusterError, match=r"failed with 503 \(its answer is not in OAuth's format\). Try again later"):
        api._credentials.renew(api.login())
    assert len(provider.presented) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_while_the_provider_is_asked_leaves_a_login_that_works(provider, path, tmp_path, number):
    """After Ctrl-C the new tokens are still saved. After a kill, no lock is left."""

    def interrupt():
        process.send_signal(number)
        if number == signal.SIGKILL:
            return 503, {}
        threading.Event().wait(0.2)
        return None

    provider.on_refresh = interrupt
    with ProcessGroup() as group:
        # A test run in a shell's background would pass on that Ctrl-C is ignored.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        process = group.spawn([RESETTLE, "history", "--kubeconfig", path], stderr=subprocess.DEVNULL)
        signal.signal(signal.SIGINT, before)
        assert process.wait(60) in (130, -signal.SIGKILL)
    provider.on_refresh = lambda: None

    assert token_of(Api.connect(path)) == stored(path)["id-token"]
    assert (provider.valid, list(tmp_path.iterdir())) == ({stored(path)["refresh-token"]}, [path])


@pytest.mark.parametrize(
    "ways",
    [{"rotates": False}, {"takes_header": False}, {"takes_header": False, "secret": ""}, {"secret": ""}],
    ids=str,
)
def test_other_providers(provider, tmp_path, ways):
    vars(provider).update(ways)
    path = store(tmp_path / "config", provider.log_in())

    assert_refreshed_once(Api.connect(path), path, provider)


def test_a_ca_as_data_an_issuer_that_redirects_and_no_id_token_yet(provider, tmp_path):
    config = provider.log_in() | {"idp-certificate-authority": "absent", "idp-issuer-url": f"{provider.url}/moved/"}
    config["idp-certificate-authority-data"] = base64.b64encode(provider.authority.certificate.read_bytes()).decode()
    del config["id-token"]
    path = store(tmp_path / "config", config)

    assert_refreshed_once(Api.connect(path), path, provider)


def test_the_new_refresh_token_is_saved_even_with_no_id_token(provider, path):
    provider.seconds = None

    assert cause(path) == f"The OIDC provider at {provider.url} gave no id_token. Log in again, with the scope openid."
    assert provider.valid == {stored(path)["refresh-token"]}


@pytest.mark.parametrize(
    ("change", "ending"),
    [
        (
            {"refresh-token": "s3cret+spent"},
            "refused the refresh-token with 400 (invalid_grant: Unknown token [refresh-token]). Log in again.",
        ),
        ({"client-secret": "s3cret-wrong"}, "refused the refresh-token with 401 (invalid_client). Log in again."),
        ({"refresh-token": ""}, "It has no refresh-token. Log in again."),
        ({"idp-certificate-authority": ""}, "local issuer certificate. Name its CA in idp-certificate-authority."),
        ({"idp-certificate-authority": "/absent"}, "cannot be read: [Errno 2] No such file or directory"),
        ({"idp-certificate-authority-data": "x"}, "Its idp-certificate-authority-data is not base64."),
        ({"idp-issuer-url": NOWHERE.replace("https:", "http:")}, "without https, which gets no token."),
        ({"idp-issuer-url": "https://"}, "without https, which gets no token."),
        ({"idp-issuer-url": "https://127.0.0.1:port"}, "is not valid, or redirects too often. Check idp-issuer-url."),
        ({"idp-issuer-url": NOWHERE}, f"Cannot connect to the OIDC provider at {NOWHERE}: connection refused."),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(provider, tmp_path, caplog, change, ending):
    caplog.set_level(logging.DEBUG)
    path = store(tmp_path / "config", provider.log_in() | change)
    before = path.read_bytes()

    message = cause(path)

    assert message.endswith(ending)
    assert "s3cret" not in message + caplog.text
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_no_token_goes_to_an_endpoint_without_https(provider, path):
    provider.endpoint = provider.endpoint.replace("https:", "http:")

    assert cause(path).endswith("points to an address without https, which gets no token.")


def test_the_token_does_not_follow_a_redirect(provider, path):
    provider.on_refresh = lambda: (307, {}, {"Location": f"{provider.url}/elsewhere"})

    assert "refused the refresh-token" in cause(path)
    assert len(provider.presented) == 1


def test_tokens_are_saved_from_an_answer_that_oauthlib_would_refuse(provider, path):
    answer = {"id_token": provider.id_token(3600), "refresh_token": "next", "expires_in": "soon"}
    provider.on_refresh = lambda: (200, answer)

    assert token_of(Api.connect(path)) == answer["id_token"]
    assert stored(path)["refresh-token"] == "next"


def test_a_provider_that_does_not_answer_is_given_up(provider, path, monkeypatch):
    provider.on_discovery = lambda: monkeypatch.setattr(oidc, "TIMEOUT", 0.5)
    provider.on_refresh = lambda: threading.Event().wait(1) or (503, {})

    assert cause(path).endswith("timed out after 0.5 s.")


TEXT = """\
# Büro
users:
- {name: other, user: {token: old}}
- name: jane   # Me.
  user:
    auth-provider:
      config:
        %s
        refresh-token: %s # Rotates.
        extra: 010
      name: oidc
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("line", ["id-token: old", "id-token: 'old'", "id-token:", "id-token: >-\n          old", None])
def test_nothing_but_the_tokens_changes_in_the_text(encoding, line_end, line):
    def saved(text):
        return text.replace("\n", line_end).encode(encoding)

    before = TEXT % (line, "old") if line else (TEXT % ("", "old")).replace("        \n", "")

    after = with_tokens(saved(before), "jane", {"id-token": "a.b.c", "refresh-token": "1e3"})

    assert after == saved(TEXT % ('id-token: "a.b.c"', '"1e3"'))


def test_a_token_that_comes_by_a_merge_key_is_saved_too():
    text = "x: &x {refresh-token: old, client-id: a}\nusers: [{name: jane, user: {auth-provider: {config: {<<: *x}}}}]"

    after = yaml.safe_load(with_tokens(text.encode(), "jane", {"refresh-token": "new"}))

    assert after["users"][0]["user"]["auth-provider"]["config"] == {"refresh-token": "new", "client-id": "a"}
