"""Runs Helm on the chart."""

import subprocess
from pathlib import Path

import yaml

from tests.operator.harness import MANIFESTS
from tests.support import binaries

CHART = MANIFESTS / "chart"


def helm(*arguments, image="resettle"):
    """A later flag may name another image. A parent chart names its own."""
    if image and any(Path(str(each)).name == "chart" for each in arguments):
        arguments = (arguments[0], f"--set=image.repository={image}", *arguments[1:])
    return subprocess.run([binaries.tool("helm"), *map(str, arguments)], capture_output=True, text=True)


def rendered(*flags, chart=CHART):
    done = helm("template", "resettle", chart, "--namespace=resettle", *flags)
    assert done.returncode == 0, done.stderr
    documents = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return [each for document in documents for each in document.get("items", [document])]


def values_file(folder, values):
    """The flag that gives Helm these values."""
    (folder / "given.yaml").write_text(yaml.safe_dump(values))
    return f"--values={folder / 'given.yaml'}"


def release(plane, command, *arguments):
    """Installs, upgrades or uninstalls the release resettle."""
    done = helm(command, "resettle", *arguments, f"--kubeconfig={plane.kubeconfig()}", "--namespace=resettle")
    assert done.returncode == 0, done.stderr
