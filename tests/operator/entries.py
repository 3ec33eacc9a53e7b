"""Policies as the operator has read them, for tests with no cluster."""

from dataclasses import replace
from datetime import datetime

from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import PolicyStatus
from resettle.operator.policies import ParsedPolicy
from tests.support.objects import item


def at(text):
    """A time in UTC, on 1 June 2026 unless it has a date."""
    return datetime.fromisoformat(f"{text if 'T' in text else '2026-06-01T' + text}Z")


def entry(created="00:00:30", status=None, generation=1, run_now="", **spec):
    body = item("resettle.dev/v1alpha1", "DeschedulerPolicy", "nightly", spec={"strategies": {"nodeTaints": {}}} | spec)
    found = PolicyObject("nightly", "uid", generation, at(created), run_now, False, status or PolicyStatus(), body)
    return ParsedPolicy.of(found)


def with_status(given, status):
    return replace(given, object=replace(given.object, status=status))
