"""The reference names every code, field and plugin, and nothing that does not exist."""

import re
import runpy
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from resettle.files import limits
from resettle.files.gaps import dump_command
from resettle.model.codes import AdviceCode, Reason
from resettle.policy.upstream.plugins import PLUGINS
from resettle.report.schema import report_schema
from resettle.report.value import Outcome, Run

DOCS = Path(__file__).parents[2] / "docs/reference"
PAGE = (DOCS / "report.md").read_text()


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize(
    ("title", "codes"),
    [("Why a pod stays", Reason), ("Advice", AdviceCode), ("Outcomes", get_type_hints(Outcome)["result"])],
)
def test_a_table_has_exactly_the_codes(title, codes):
    assert tuple(re.findall(r"^\| `(\w+)` \|", section(title), re.MULTILINE)) == get_args(codes)


def test_every_ending_of_a_run_is_named():
    assert [word for word in get_args(get_type_hints(Run)["result"]) if f"`{word}`" not in section("Outcomes")] == []


def test_the_fields_are_those_of_the_schema():
    fields = {name for part in report_schema()["$defs"].values() for name in part["properties"]}
    assert set(re.findall(r"`([a-z]\w*)`", section("JSON and YAML"))) == fields


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(str(DOCS / "policy_reference.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "Run: uv run python docs/reference/policy_reference.py"


def test_the_page_on_input_has_the_real_command_and_limits():
    page = (DOCS / "inputs.md").read_text()
    sizes = f"{limits.POLICY_BYTES // limits.MIB} MiB", f"{limits.DUMP_BYTES // 2**30} GiB"
    for fact in (dump_command(), *sizes, f"{limits.DEPTH} levels", f"{limits.VALUES:,}", f"{limits.ALIASED_VALUES:,}"):
        assert fact in page


def test_the_page_on_upstream_has_every_plugin_with_its_strategy():
    rows = dict(re.findall(r"^\| (\w+)[^|]*\| `(\w+)` \|", (DOCS / "upstream.md").read_text(), re.MULTILINE))
    assert rows == {name: plugin.strategy for name, plugin in PLUGINS.items()}
