"""Whatever is given, the answer is a policy that can be written and read again, or a plain message."""

import json
from datetime import UTC, datetime

import yaml
from hypothesis import given
from hypothesis import strategies as st

from resettle.errors import InputError
from resettle.files.yaml_output import to_yaml
from resettle.policy.loading import load_policies
from resettle.policy.schedule import Schedule
from resettle.policy.scheduler_config import load_scheduler_config
from resettle.policy.schema import policy_object
from tests.policy.texts import SCHEDULER, STORED, UPSTREAM, load, upstream
from tests.support.fuzzing import changed_bytes, changed_values, seeded

WRAPPED = [
    {"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(STORED.read_text()) | {"spec": {}}]},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"policy.yaml": upstream()}},
    {"deschedulerPolicy": json.loads(upstream()), "kind": "CronJob", "schedule": "@daily", "cmdOptions": {"v": 3}},
]


def variations(*paths, more=()):
    values = [*(yaml.safe_load(path.read_text()) for path in paths), *more]
    return st.one_of(
        *(changed_values(value).map(lambda value: json.dumps(value).encode()) for value in values),
        *(changed_bytes(path.read_bytes()) for path in paths),
    )


def assert_plain(error):
    for line in str(error).split("\n"):
        assert line.startswith(("given", "There are more"))
        assert "\x1b" not in line


@seeded(200)
@given(variations(STORED, UPSTREAM, more=WRAPPED))
def test_policies(data):
    try:
        policies = load_policies(data, "given")
    except InputError as error:
        assert_plain(error)
        return
    for policy in policies:
        assert load(to_yaml([policy_object(policy) | {"metadata": {"name": "again"}}])).spec == policy.spec


def changed_files(paths):
    """Each with its documents in a list, which is read as they are."""
    files = [list(yaml.safe_load_all(path.read_text())) for path in paths]
    return st.one_of(*(changed_values(documents).map(json.dumps) for documents in files))


@seeded(200)
@given(changed_files(sorted((UPSTREAM.parent / "kept").iterdir())))
def test_the_forms_that_upstream_s_policies_are_kept_in(data):
    try:
        assert load_policies(data, "given")
    except InputError as error:
        assert_plain(error)


@seeded(80)
@given(variations(SCHEDULER))
def test_scheduler_configurations(data):
    try:
        scheduler, _ = load_scheduler_config(data, "given")
    except InputError as error:
        assert_plain(error)
        return
    assert scheduler.profiles


TERMS = st.sampled_from(["*", "?", "0", "2", "7", "29", "31", "1-5", "5-1", "L", "LW", "5L", "1#5", "FEB", "sun"])
FIELDS = st.one_of(TERMS, TERMS, st.builds("{}{}{}".format, TERMS, st.sampled_from(",/-#"), TERMS))
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca"])
MOMENTS = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@seeded(200)
@given(st.dictionaries(st.integers(0, 4), FIELDS, max_size=3), ZONES, MOMENTS)
def test_schedules(fields, zone, moment):
    text = " ".join(fields.get(index, "*") for index in range(5))
    try:
        schedule = Schedule(text, zone)
    except ValueError as error:
        assert str(error).startswith(repr(text))
        return
    first = schedule.next_after(moment)
    assert moment < first < schedule.next_after(first)
    assert schedule.next_after(moment + (first - moment) / 3) == first
