"""What a test run says when there is no control plane."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("ci", "status", "said"),
    [
        ("", 0, ["1 passed, 2 skipped", "2 of the tests did not run, because RESETTLE_TEST_BIN names"]),
        ("true", 1, ["1 passed, 1 deselected, 2 errors", "CI runs every test, but RESETTLE_TEST_BIN names"]),
    ],
)
def test_the_rest_runs_and_only_ci_fails(tmp_path, ci, status, said):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", Path(__file__).with_name("test_staging.py")]
    command += ["-k", "controllers_agree or reset_leaves or children_end"]  # Only the last needs no control plane.
    settings = {"CI": ci, "RESETTLE_TEST_BIN": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    assert done.returncode == status
    assert [text for text in said if text not in done.stdout] == []
