"""A credential plugin runs only if kubectl's kuberc allows it."""

import json
import os
from pathlib import Path

import pytest

from resettle.cluster.client.api import Api
from tests.support.kubeconfigs import NOWHERE, failure, piped, write

VERSION = "client.authentication.k8s.io/v1"
HEAD = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
DENY = f"{HEAD}credentialPluginPolicy: DenyAll\n"
OLDER = HEAD.replace("v1beta1", "v1alpha1")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """It has the same plugin in bin, which is in PATH, and in other, which is not."""
    answer = json.dumps({"apiVersion": VERSION, "status": {"token": "new"}})
    for folder in ("bin", "other"):
        plugin = tmp_path / folder / "get-token"
        plugin.parent.mkdir()
        plugin.write_text(f"#!/bin/sh\necho >> {tmp_path}/runs; echo '{answer}'")
        plugin.chmod(0o700)
    (tmp_path / "bin/link").symlink_to("get-token")
    (tmp_path / ".kube").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("KUBERC", raising=False)
    monkeypatch.delenv("KUBECTL_KUBERC", raising=False)


def kubeconfig(kuberc, command="get-token", user=None, **settings):
    """In the kuberc and the command, HOME stands for the home folder."""
    Path(".kube/kuberc").write_text(kuberc.replace("HOME", str(Path.home())))
    plugin = {"apiVersion": VERSION, "command": command.replace("HOME", str(Path.home()))} | settings
    return write(Path.home() / ".kube/config", {"server": NOWHERE}, user or {"exec": plugin})


def allowing(entries):
    return f"{HEAD}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{entries}]\n"


def logs_in(path):
    return Api.connect(path).login().headers == [("Authorization", "Bearer new")]


def refusal(path):
    message = failure(path)
    assert not Path("runs").exists()
    return message


@pytest.mark.parametrize(
    ("kuberc", "command"),
    [
        ("# Nothing yet.\n", "get-token"),
        (f"{HEAD}aliases: [{{name: g, command: get}}]\n", "get-token"),
        (f"{HEAD}credentialPluginPolicy: AllowAll\n", "get-token"),
        (f"{OLDER}---\n{DENY}", "get-token"),
        (allowing("{command: aws}, {command: get-token}"), "get-token"),
        (allowing("{name: get-token}"), "HOME/bin/get-token"),
        (allowing("{command: HOME/bin/get-token}"), "get-token"),
        (allowing("{command: HOME/other/get-token}"), "../other/get-token"),
    ],
)
def test_a_plugin_that_is_allowed_runs(kuberc, command):
    assert logs_in(kubeconfig(kuberc, command))


@pytest.mark.parametrize(
    ("entry", "command"),
    [
        ("aws", "get-token"),
        ("get-token", "HOME/other/get-token"),
        ("HOME/other/get-token", "get-token"),
        ("other/get-token", "../other/get-token"),
        ("get-token", "link"),
        ("get-*", "get-token"),
    ],
)
def test_a_plugin_that_is_not_listed_does_not_run(entry, command):
    message = refusal(kubeconfig(allowing(f"{{command: {entry}}}"), command))

    assert message.endswith(f"it is not in the credentialPluginAllowlist of the kuberc {Path.home()}/.kube/kuberc.")


def test_the_kubeconfigs_own_path_cannot_supply_an_allowed_name(tmp_path):
    Path("bin/get-token").unlink()
    path = kubeconfig(allowing("{command: get-token}"), env=[{"name": "PATH", "value": f"{tmp_path}/other"}])

    assert "get-token, was not found." in refusal(path)


@pytest.mark.parametrize(
    ("kuberc", "cause"),
    [
        (DENY, "has credentialPluginPolicy: DenyAll."),
        (f"---\n{HEAD.replace('v1beta1', 'v9')}---\n{DENY}---\n{HEAD}", "has credentialPluginPolicy: DenyAll."),
        (DENY.replace("DenyAll", "denyall"), "Invalid enum value 'denyall'"),
        (allowing(""), "credentialPluginAllowlist is missing or empty"),
        (allowing("{command: get-token}").replace("Allowlist:", "AllowList:"), "is missing or empty"),
        (f"{HEAD}credentialPluginAllowlist: [{{command: aws}}]", "credentialPluginPolicy is not Allowlist"),
        (allowing("{command: get-token}, {}"), "the entry has no command"),
        (allowing("{command: get-token, name: aws}"), "name and command differ"),
        (allowing("{command: ./get-token}"), "the command must be written as get-token"),
        (f"{DENY}\taliases: s3cret", "its YAML is broken at line 4."),
        ("credentialPluginPolicy: DenyAll", "it has no Preference of kubectl.config.k8s.io/v1beta1."),
    ],
)
def test_no_plugin_runs_under_deny_all_or_a_kuberc_that_is_not_valid(kuberc, cause):
    assert cause in refusal(kubeconfig(kuberc))


@pytest.mark.parametrize(("name", "value"), [("KUBERC", "off"), ("KUBECTL_KUBERC", "False"), ("KUBERC", os.devnull)])
def test_a_variable_sets_the_default_file_aside(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    assert logs_in(kubeconfig(DENY))


def test_only_the_default_file_may_be_missing(monkeypatch):
    path = kubeconfig("")
    Path(".kube/kuberc").unlink()
    monkeypatch.setenv("KUBERC", "typo")
    assert refusal(path).endswith("the kuberc typo cannot be read: No such file or directory.")

    monkeypatch.delenv("KUBERC")
    assert logs_in(path)


def test_a_kuberc_from_a_pipe_still_holds_at_the_next_login(monkeypatch):
    with piped(DENY.encode()) as kuberc:
        monkeypatch.setenv("KUBERC", kuberc)

        assert all(refusal(kubeconfig("")).endswith("DenyAll.") for _ in range(2))


def test_a_login_with_no_plugin_is_not_affected():
    assert logs_in(kubeconfig(DENY, user={"token": "new"}))
