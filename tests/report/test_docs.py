"""docs/report.md names every code and field, and nothing that does not exist."""

import re
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from resettle.model.codes import AdviceCode, Reason
from resettle.report.schema import report_schema
from resettle.report.value import Outcome, Run

DOCS = Path(__file__).parents[2] / "docs"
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


def test_its_pictures_exist():
    pictures = re.findall(r"!\[.*\]\((.*)\)", PAGE)
    assert [name for name in pictures if (DOCS / name).exists()] == ["images/terminal.png", "images/html.png"]
