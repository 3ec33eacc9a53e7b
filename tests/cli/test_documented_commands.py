"""The commands that the docs give work as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from tests.cli.test_offline import resettle

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_THE_DEMO = [
    line for page in PAGES for line in re.findall(r"^ *resettle ([^|>\n]*--demo[^|>\n]*)", page.read_text(), re.M)
]


@pytest.mark.parametrize("line", ON_THE_DEMO)
def test_a_command_on_the_demo(line):
    done = resettle(*shlex.split(line, comments=True), cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout
