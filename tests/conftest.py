"""Fixtures for tests on the real control plane, of which each test process starts one."""

from collections import Counter

import pytest

from tests.operator.harness import Installation
from tests.support import binaries
from tests.support.control_plane import Plane, started_or_left_out
from tests.support.proxy import Proxy
from tests.support.staged_case import StagedCase


@pytest.fixture(scope="session")
def control_plane():
    with started_or_left_out(Plane) as started:
        yield started


@pytest.fixture
def plane(control_plane):
    """An empty cluster, with controllers and the default scheduler but no kubelet."""
    control_plane.reset()
    return control_plane


@pytest.fixture
def stage(plane, tmp_path):
    """stage(case) sets a case up and returns its StagedCase. A second call starts from an empty cluster again."""
    staged = []

    def set_up(case, **delays):
        if staged:
            staged.pop().close()
            plane.reset()
        staged.append(StagedCase(case, plane, tmp_path, **delays))
        return staged[0]

    yield set_up
    if staged:
        staged.pop().close()


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as started:
        yield started


@pytest.fixture
def site(plane, tmp_path):
    """Where resettle can be installed and its operator started. A test that fails shows the operators' logs."""
    installation = Installation(plane, tmp_path)
    yield installation
    installation.close()
    print(installation.logs())


def pytest_itemcollected(item):
    if "control_plane" in getattr(item, "fixturenames", ()):
        item.add_marker("plane")


def pytest_terminal_summary(terminalreporter):
    reasons = (str(report.longrepr[-1]) for report in terminalreporter.stats.get("skipped", []))
    left_out = Counter(reason.partition(binaries.LEFT_OUT)[2] for reason in reasons if binaries.LEFT_OUT in reason)
    if left_out:
        terminalreporter.section("left out", yellow=True, bold=True)
    for reason, count in left_out.items():
        terminalreporter.line(f"{count} of the tests did not run, because {reason}")
