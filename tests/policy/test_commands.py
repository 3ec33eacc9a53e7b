import io
import json

import pytest

from resettle.cli.commands.policies import convert, validate
from resettle.cli.inputs import read_policy
from resettle.cli.sources import Source, Switches
from resettle.errors import InputError
from tests.policy.texts import MINIMAL, SCHEDULER, STORED, UPSTREAM, load, upstream


def test_validate_goes_through_every_file_and_then_fails(tmp_path, capsys):
    good, bad, absent = tmp_path / "gut größe.yaml", tmp_path / "bad.yaml", tmp_path / "absent.yaml"
    good.write_text(MINIMAL)
    bad.write_text(MINIMAL + "  dryrun: false")
    with pytest.raises(InputError) as raised:
        validate([bad, good, absent, tmp_path])
    assert str(raised.value).splitlines() == [
        f"{bad}:6: spec.dryrun: unknown field. Did you mean dryRun?",
        f"{absent}: cannot be read: No such file or directory.",
        f"{tmp_path}: cannot be read: Is a directory.",
    ]
    assert capsys.readouterr() == (f"{good}: given is valid: nodeTaints; dry run; no schedule.\n", "")


@pytest.mark.parametrize("path", [UPSTREAM, STORED])
def test_convert_changes_only_the_name_the_schedule_and_dry_run(path, capsys):
    convert(path, "@daily", "nightly")
    converted = load(capsys.readouterr().out)
    assert (converted.name, converted.warnings) == ("nightly", ())
    assert converted.spec == read_policy(path).spec.model_copy(update={"dry_run": True, "schedule": "@daily"})


def test_convert_warns_on_standard_error(capsys):
    convert(UPSTREAM)
    warnings = capsys.readouterr().err
    assert "Profile placement, RemovePodsViolatingNodeTaints: cordons" in warnings
    assert "descheduler has no schedule" in warnings
    assert "descheduler evicts as it is, but is printed in dry run" in warnings


@pytest.mark.parametrize(("arguments", "cause"), [(["often"], "--schedule: 'often'"), ([None, "A b"], "not an object")])
def test_convert_prints_nothing_for_bad_arguments(arguments, cause, capsys):
    with pytest.raises(InputError, match=cause):
        convert(UPSTREAM, *arguments)
    assert capsys.readouterr().out == ""


def test_one_of_several_policies_must_be_chosen_by_name(tmp_path):
    path = tmp_path / "both.yaml"
    path.write_text(f"{MINIMAL}---\n{STORED.read_text()}")
    assert read_policy(path, "everything").name == "everything"
    with pytest.raises(InputError, match="has several policies: given and everything"):
        read_policy(path)
    with pytest.raises(InputError, match=r"Did you mean given\?"):
        read_policy(path, "givn")


def test_a_policy_from_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(MINIMAL.encode("utf-16"))))
    assert read_policy("-") == load(MINIMAL)


def test_a_scheduler_configuration_takes_the_place_of_the_policy_s():
    for path, warnings in ((None, 0), (STORED, 1)):
        policy = read_policy(path, None, SCHEDULER)
        assert [profile.scheduler_name for profile in policy.spec.scheduler.profiles] == ["default-scheduler", "packer"]
        assert len(policy.warnings) == warnings


@pytest.fixture
def much_to_warn_of(tmp_path):
    plugins = {"HighNodeUtilization": {"thresholds": {"cpu": 20}}, "RemoveDuplicates": {"namespaces": {"include": []}}}
    policy = json.loads(upstream(plugins, metadata={"name": "a"}))
    values = {"deschedulerPolicy": policy, "schedule": "${CRON}", "cmdOptions": {"dry-run": "${DRY}"}}
    path = tmp_path / "values.yaml"
    path.write_text(json.dumps(values))
    return path


@pytest.mark.parametrize(
    ("option", "words"),
    [({"schedule": "@daily"}, "--schedule"), ({"name": "a"}, "--name"), ({"scheduler_config": SCHEDULER}, "packs")],
)
def test_convert_leaves_out_the_warning_that_an_option_meets(much_to_warn_of, capsys, option, words):
    convert(much_to_warn_of)
    before = capsys.readouterr().err.splitlines()
    convert(much_to_warn_of, **option)
    [met] = [line for line in before if words in line.replace("--scheduler", "")]
    assert capsys.readouterr().err.splitlines() == [line for line in before if line != met]


@pytest.mark.parametrize(
    ("namespaces", "switches", "words"),
    [
        ([], Switches(steer=True), "packs"),
        ([], Switches(evict=True), "as a dry run"),
        (["a"], Switches(), "every namespace"),
    ],
)
def test_a_run_leaves_out_the_warning_that_an_option_meets(much_to_warn_of, capsys, namespaces, switches, words):
    source = Source([], True, None, None)
    source.policy(much_to_warn_of, None, None, None, [], Switches())
    before = capsys.readouterr().err
    source.policy(much_to_warn_of, None, None, None, namespaces, switches)
    assert (words in before, words in capsys.readouterr().err, "convert --schedule" in before) == (True, False, False)


def test_validate_and_convert_tell_of_a_suspension(capsys):
    path = UPSTREAM.parent / "kept" / "rendered-chart-in-dry-run.yaml"
    validate([path])
    assert capsys.readouterr().out.endswith("is valid: duplicates; suspended, in dry run; at 0 4 * * * (UTC).\n")
    convert(path)
    assert capsys.readouterr().err.endswith(
        "is suspended, so it does not run. Set suspend: false to get its reports.\n"
    )
