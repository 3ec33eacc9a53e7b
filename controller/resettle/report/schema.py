"""The JSON Schema of a report. `python -m resettle.report.schema` prints it."""

import json
from typing import Any

import msgspec

from resettle.report.value import Report


def report_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}


if __name__ == "__main__":
    print(json.dumps(report_schema(), indent=2))
