"""A credential plugin is run as kubectl runs it, and no more often than it has to be."""

import base64
import json
import os
import pty
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from resettle.cluster.auth import credentials
from resettle.cluster.client.api import Api, ApiError
from tests.policy.texts import HEADER
from tests.support import faults
from tests.support.certificates import Authority
from tests.support.kubeconfigs import NOWHERE, cluster_of, failure, who, write
from tests.support.processes import ProcessGroup, until
from tests.support.staged_case import RESETTLE

VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBERC", "off")
    monkeypatch.setattr(credentials, "FIRST_PAUSE", 60)


def kubeconfig(script="cat answer", cluster=None, user=None, **settings):
    """Its plugin notes each run, and then runs the script."""
    plugin = {"apiVersion": VERSION, "command": "sh", "args": ["-c", f"echo >> runs; {script}"]} | settings
    return write(Path("kube/config").absolute(), cluster or {"server": NOWHERE}, {"exec": plugin} | (user or {}))


def answer(token=None, seconds=None, **status):
    expiry = None if seconds is None else (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    status |= {"token": token, "expirationTimestamp": expiry}
    Path("answer").write_text(json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))


def runs():
    return len(Path("runs").read_text())


def read_until(descriptor, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([descriptor], [], [], 60)[0], seen
        part = os.read(descriptor, 4096)
        assert part, seen
        seen += part
    return seen.decode()


@pytest.fixture
def terminal():
    """The person's end and the program's."""
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_a_prompt_shows_while_the_plugin_waits_and_a_piped_policy_stays_ours(control_plane):
    answer(control_plane.tokens["resettle"])
    os.mkfifo("browser")
    script = 'echo "$KUBERNETES_EXEC_INFO" > info; cat > input; echo Enter ABCD >&2; cat browser answer'
    path = kubeconfig(script, cluster_of(control_plane))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)

    with ProcessGroup() as group:
        process = group.spawn([RESETTLE, "plan", "--policy", "-", "-o", "json", "--kubeconfig", path], **pipes)
        process.stdin.write(f"{HEADER}  strategies: {{nodeTaints: {{}}}}\n".encode())
        process.stdin.close()
        assert read_until(process.stderr.fileno(), "\n") == "Enter ABCD\n"
        assert process.poll() is None
        Path("browser").write_text("")
        assert (json.load(process.stdout)["dryRun"], process.wait()) == (True, 0)

    request = {"apiVersion": VERSION, "kind": "ExecCredential", "spec": {"interactive": False}}
    assert (json.loads(Path("info").read_text()), Path("input").read_text(), runs()) == (request, "", 1)


def test_at_a_terminal_with_the_output_redirected_a_person_can_answer(control_plane, terminal):
    person, program = terminal
    answer(control_plane.tokens["resettle"])
    script = 'echo "$KUBERNETES_EXEC_INFO" > info; printf Code: >&2; read code; [ "$code" = 1234 ] && cat answer'
    path = kubeconfig(script, cluster_of(control_plane), interactiveMode="Always")

    with ProcessGroup() as group:
        command = [RESETTLE, "plan", "--preset", "first-report", "-o", "json", "--kubeconfig", path]
        process = group.spawn(command, stdin=program, stdout=subprocess.PIPE, stderr=program)
        assert read_until(person, "Code:") == "Code:"
        os.write(person, b"1234\n")
        assert (json.load(process.stdout)["dryRun"], process.wait()) == (True, 0)

    assert json.loads(Path("info").read_text())["spec"] == {"interactive": True}


def test_at_a_terminal_a_plugin_that_fails_is_heard_and_one_that_is_never_interactive_gets_no_input(terminal):
    person, program = terminal
    path = kubeconfig("[ -t 0 ] || echo The session has expired. >&2; exit 7", interactiveMode="Never")

    with ProcessGroup() as group:
        process = group.spawn(
            [RESETTLE, "history", "--kubeconfig", path], stdin=program, stdout=program, stderr=program
        )
        assert read_until(person, "7.\r\n").splitlines() == [
            "The session has expired.",
            f"Error: The credential plugin of the context one of the kubeconfig {path}, sh, failed with exit status 7.",
        ]
        assert process.wait() == 1


def printing(**output):
    return {"script": f"echo '{json.dumps({'apiVersion': VERSION, 'kind': 'ExecCredential'} | output)}'"}


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({"command": "absent", "installHint": "Run:\n  brew install\x1b it"}, "was not found. Run: brew install it"),
        ({"command": "./absent"}, ", ./absent, was not found. Install it, or correct the command."),
        ({"command": "./config"}, ", ./config, cannot be run: Permission denied."),
        ({"script": "kill $$"}, ", sh, was ended by signal 15."),
        ({"script": "echo s3cret"}, "printed no ExecCredential: JSON is malformed: invalid character (byte 0)."),
        (printing(), "printed no ExecCredential: Object missing required field `status`."),
        (printing(status={}), "gave neither a token nor a certificate."),
        (printing(status={"clientKeyData": "s3cret"}), "or a key without its certificate."),
        (printing(status={"token": "s3cret"}, apiVersion="v0"), f"answered in v0, but is set up for {VERSION}."),
        ({"args": "a b"}, "is not set up properly: Expected `array | null`, got `str` - at `$.args`."),
        ({"interactiveMode": "Always"}, "is not a terminal. Run resettle at a terminal, and pipe nothing into it."),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(monkeypatch, settings, ending):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    path = kubeconfig(**settings)

    message = failure(path)

    assert message.startswith(f"The credential plugin of the context one of the kubeconfig {path}")
    assert message.endswith(ending)
    assert "s3cret" not in message


def test_a_relative_command_is_beside_the_users_file_and_runs_in_our_folder(tmp_path, monkeypatch):
    answer("found")
    path = kubeconfig(command="bin/login", env=[{"name": "FILE", "value": "answer"}])
    program = tmp_path / "kube/bin/login"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\ncat "$FILE"')
    program.chmod(0o700)
    Path("clusters").write_text(json.dumps(json.loads(path.read_text()) | {"users": []}))
    monkeypatch.setenv("KUBECONFIG", f"clusters{os.pathsep}kube/config")

    assert Api.connect().login().headers == [("Authorization", "Bearer found")]


def test_cluster_info_has_the_ca_itself_and_only_the_plugins_extension(tmp_path):
    answer("any")
    certificate = Authority(tmp_path).certificate
    extensions = [
        {"name": "other", "extension": {}},
        {"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}},
    ]
    plain = {"server": NOWHERE, "tls-server-name": "api"}
    cluster = plain | {"certificate-authority": f"../{certificate.name}", "extensions": extensions}

    Api.connect(kubeconfig('echo "$KUBERNETES_EXEC_INFO" > info; cat answer', cluster, provideClusterInfo=True))

    encoded = base64.b64encode(certificate.read_bytes()).decode()
    expected = plain | {"certificate-authority-data": encoded, "config": {"a": 1}}
    assert json.loads(Path("info").read_text())["spec"]["cluster"] == expected


def test_a_certificate_and_a_token_are_both_used(tmp_path):
    authority = Authority(tmp_path)
    certificate = authority.server_certificate.read_text()
    answer("both", clientCertificateData=certificate, clientKeyData=authority.server_key.read_text())

    login = Api.connect(kubeconfig()).login()

    assert login.headers == [("Authorization", "Bearer both")]
    assert Path(login.configuration.cert_file).read_text() == certificate


def test_a_token_in_the_file_comes_before_the_plugin():
    assert Api.connect(kubeconfig(user={"token": "own"})).login().headers == [("Authorization", "Bearer own")]
    assert not Path("runs").exists()


@pytest.mark.parametrize("seconds", [None, 25, -60])
def test_credentials_are_kept_until_they_expire_or_are_refused(monkeypatch, seconds):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0)
    answer("kept", seconds)
    api = Api.connect(kubeconfig())

    assert [api.login().headers for _ in range(3)] == [[("Authorization", "Bearer kept")]] * 3
    assert runs() == 1


def test_on_expiry_it_runs_once_for_all_threads():
    answer("first", 1)
    api = Api.connect(kubeconfig())
    answer("second")

    def wait(_):
        return until(lambda: api.login().headers == [("Authorization", "Bearer second")], "a new token", 30)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(wait, range(6)))

    assert runs() == 2


def test_after_a_401_it_runs_once_for_all_threads_and_again_after_a_later_one(proxy, plane):
    answer("revoked")
    api = Api.connect(kubeconfig(cluster=cluster_of(plane) | {"server": proxy.url}))
    answer(plane.tokens["resettle"])

    with ThreadPoolExecutor(6) as pool:
        assert [found["username"] for found in pool.map(who, [api] * 6)] == ["resettle"] * 6
    assert runs() == 2
    proxy.on("GET", "", faults.respond(401))
    with pytest.raises(ApiError, match="does not accept the credentials"):
        api.request("GET", "/version")
    assert runs() == 3


@pytest.mark.parametrize(("fails", "ending"), [(False, "They may have expired."), (True, "failed with exit status 1.")])
def test_a_plugin_that_does_not_help_is_run_again_only_after_a_pause(control_plane, fails, ending):
    answer("revoked")
    api = Api.connect(kubeconfig(cluster=cluster_of(control_plane)))
    if fails:
        Path("answer").unlink()

    for _ in range(4):
        with pytest.raises(ApiError) as raised:
            who(api)
        assert str(raised.value).endswith(ending)
    assert runs() == 2

    answer(control_plane.tokens["resettle"])
    api._credentials._paused_until = 0
    assert (who(api)["username"], runs()) == ("resettle", 3)


def test_a_request_that_is_sent_once_as_an_eviction_is_does_not_wait_for_a_login(control_plane):
    answer(control_plane.tokens["resettle"], 3600)
    api = Api.connect(kubeconfig(cluster=cluster_of(control_plane)))
    api._credentials._due = 0

    api.request("GET", "/version", resend=False)
    assert runs() == 1
    api.request("GET", "/version")
    assert runs() == 2
