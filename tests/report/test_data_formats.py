"""JSON and YAML, which are public."""

import json
from pathlib import Path

import jsonschema
import msgspec
import pytest
import yaml

from resettle.report.schema import report_schema
from resettle.report.value import Report
from tests.report import samples
from tests.report.samples import rendered

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs/reference/report.schema.json").read_text())
STORED = Path(__file__).parent / "v1"
LOADERS = {"json": json.loads, "yaml": yaml.safe_load}


def test_the_published_schema_is_current():
    assert report_schema() == PUBLISHED, "run: python -m resettle.report.schema > docs/reference/report.schema.json"


@pytest.mark.parametrize("format", LOADERS)
@pytest.mark.parametrize("sample", [samples.report, samples.dry_run, samples.live_run, samples.drain])
def test_output_follows_the_schema_and_loses_nothing(sample, format):
    document = LOADERS[format](rendered(sample(), format))
    jsonschema.validate(document, PUBLISHED)
    assert msgspec.convert(document, Report) == sample()


def test_the_schema_refuses_a_move_without_its_source():
    document = json.loads(rendered(samples.dry_run(), "json"))
    del document["moves"][0]["from"]
    with pytest.raises(jsonschema.ValidationError, match="'from' is a required property"):
        jsonschema.validate(document, PUBLISHED)


def test_an_empty_report_still_has_its_lists():
    document = json.loads(rendered(samples.report(), "json"))
    assert [document[name] for name in ("moves", "blocked", "advice")] == [[], [], []]


@pytest.mark.parametrize("name", ["1e3", "y", "0o17", "no", "1.10"])
def test_yaml_quotes_a_name_that_some_parser_would_take_for_another_type(name):
    lines = rendered(samples.report([samples.move(name)]), "yaml").splitlines()
    assert next(line for line in lines if "pod:" in line).strip() in (f'pod: "{name}"', f"pod: '{name}'")


def holds(new, old):
    """Whether every field of `old` is in `new`, unchanged."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.mark.parametrize("name", ["dry-run", "live-run", "drain"])
def test_a_version_1_report_opens_for_ever(name):
    """Run objects store reports. Never edit these files: add others."""
    stored = (STORED / f"{name}.json").read_text()
    jsonschema.validate(json.loads(stored), PUBLISHED)
    report = msgspec.json.decode(stored, type=Report)
    assert holds(json.loads(rendered(report, "json")), json.loads(stored))
    for format in ("terminal", "markdown", "html"):
        assert "postgres-1" in rendered(report, format)
