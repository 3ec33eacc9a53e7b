"""Finds the programs that tests run, and installs those that conda-forge has into ~/.cache/resettle."""

import asyncio
import fcntl
import functools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

VERSION = os.environ.get("RESETTLE_TEST_KUBERNETES", "1.34.3")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "resettle"
CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
CONDA_PACKAGES = {"helm": "kubernetes-helm", "kustomize": "kustomize"}
DEBIAN_PACKAGES = {"promtool": "prometheus"}
# Starts the reason of each test that is skipped for want of a program.
LEFT_OUT = "Left out: "


class Missing(Exception):
    """Says which program is missing, and how to get it."""


def control_plane():
    """The folder with etcd and the Kubernetes servers."""
    if given := os.environ.get("RESETTLE_TEST_BIN"):
        if absent := [name for name in CONTROL_PLANE if not (Path(given) / name).exists()]:
            raise Missing(f"RESETTLE_TEST_BIN names {given}, which lacks {', '.join(absent)}.")
        return Path(given)
    packages = (f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}", "etcd")
    if problem := _install(CACHE / VERSION, packages, CONTROL_PLANE):
        raise Missing(
            f"the Kubernetes {VERSION} control plane could not be installed from conda-forge ({problem}). "
            f"Name a folder with {', '.join(CONTROL_PLANE)} in RESETTLE_TEST_BIN."
        )
    return CACHE / VERSION / "bin"


def find(name):
    """The path of a program such as helm, kustomize, kubectl, promtool, prometheus or chromium."""
    if found := shutil.which(name):
        return found
    if name == "kubectl" and (beside := control_plane() / name).exists():
        return str(beside)
    if name not in CONDA_PACKAGES:
        raise Missing(f"{name} is not on the PATH. On Debian: apt-get install {DEBIAN_PACKAGES.get(name, name)}")
    if problem := _install(CACHE / name, (CONDA_PACKAGES[name],), (name,)):
        raise Missing(f"{name} is not on the PATH, and could not be installed from conda-forge ({problem}).")
    return str(CACHE / name / "bin" / name)


def tool(name):
    """Like find, for use in a test, which is left out if the program cannot be had."""
    try:
        return find(name)
    except Missing as missing:
        leave_out(missing)


def leave_out(missing):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI runs every test, but {missing}", pytrace=False)
    pytest.skip(f"{LEFT_OUT}{missing}")


@functools.cache
def _install(prefix, packages, programs):
    """Returns what went wrong, if anything."""
    CACHE.mkdir(parents=True, exist_ok=True)
    unfinished = CACHE / f"{prefix.name}.unfinished"
    with (CACHE / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test processes run side by side.
        if not unfinished.exists() and all((prefix / "bin" / name).exists() for name in programs):
            return None
        unfinished.touch()
        shutil.rmtree(prefix, ignore_errors=True)
        installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        problem = _run_installer(installer, prefix, packages) if installer else _install_with_rattler(prefix, packages)
        if not problem:
            unfinished.unlink()
        return problem and " ".join(problem.split())[-300:]


def _run_installer(installer, prefix, packages):
    """The user's own comes first, since it knows the user's mirrors and proxies."""
    command = [installer, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return f"{Path(installer).name} said: {done.stderr or done.stdout}" if done.returncode else None


def _install_with_rattler(prefix, packages):
    """py-rattler, a development dependency, is the conda project's client as a library."""

    async def install():
        import rattler

        records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    try:
        # In a thread, because Playwright keeps an event loop running in the main one.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, install()).result()
    except Exception as error:  # Its errors share no base class.
        return f"{type(error).__name__}: {error}"
    return None
