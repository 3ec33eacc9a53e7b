"""resettle works when it is installed as its users install it: away from the checkout, with no development tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import binaries

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the work tree, so that changes not yet committed are tested too."""
    leave = shutil.ignore_patterns(".git", ".venv", ".tools", ".*_cache", ".hypothesis", "__pycache__", "dist")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=leave)


def wheel(source):
    run(*UV, "build", "--python", sys.executable, "--out-dir", source.parent / "dist", cwd=source)
    return next((source.parent / "dist").glob("*.whl"))


def git_url(source):
    git = [binaries.tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "test"]):
        run(*git, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def test_the_demo_works_outside_the_checkout_from_a_wheel_and_from_a_git_url(source, tmp_path):
    def demo(program, *options):
        return run(program, "plan", "--demo", *options, cwd=tmp_path)

    moves = json.loads(demo(Path(sys.executable).with_name("resettle"), "-o", "json"))["moves"]
    installed = tmp_path / "env" / "bin"
    # One environment for both, because most of the time goes into the dependencies' first import.
    run(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    for package in (wheel(source), git_url(source)):
        run(*UV, "pip", "install", "--python", "env", package, cwd=tmp_path)

        assert json.loads(demo(installed / "resettle", "-o", "json"))["moves"] == moves
        assert moves[0]["pod"] in demo(installed / "kubectl-resettle", "-o", "html")
        # The demo imports neither the client nor the operator, whose dependencies must be declared as well.
        where = run(installed / "python", "-c", "import resettle.operator.main as m; print(m.__file__)", cwd=tmp_path)
        assert where.startswith(str(tmp_path / "env"))
        run(*UV, "pip", "uninstall", "--python", "env", "resettle", cwd=tmp_path)
