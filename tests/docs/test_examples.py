"""The examples in the docs work as they are written, and print what the docs show."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer
import yaml

from resettle.cli.app import app
from resettle.cli.demo import demo_snapshot
from resettle.policy.introspection import fields_of, section_in
from resettle.policy.overrides import with_overrides
from resettle.policy.presets import DEFAULT_PRESET, preset
from resettle.policy.strategies import Strategies
from resettle.report.build import plan_report
from tests.cli.test_offline import resettle
from tests.docs.pages import PAGES, ROOT, blocks
from tests.manifests.charts import CHART, rendered
from tests.policy.texts import HEADER, load
from tests.support import binaries
from tests.support.staged_case import RESETTLE

LINES = [
    line.removeprefix("$ ")
    for page in PAGES
    for language, text in blocks(page, "sh", "console")
    for line in text.replace("\\\n", "").splitlines()
    if language == "sh" or line.startswith("$ ")
]
COMMANDS = sorted(
    {re.split(r" [|>] ", line)[0].partition(" #")[0].strip() for line in LINES if line.startswith("resettle ")}
)
ON_THE_DEMO = [text for page in PAGES for _, text in blocks(page, "console") if "--demo" in text.partition("\n")[0]]
POLICIES = [
    text for page in PAGES for _, text in blocks(page, "yaml") if text.startswith(("spec:", "apiVersion: resettle"))
]


def assert_shows(block, output, alike=str):
    """Each part of the block between two lines of dots is in the output, in that order."""
    rest = alike(output)
    for part in re.split(r"^\.\.\.\n", block.partition("\n")[2], flags=re.MULTILINE):
        assert alike(part) in rest
        rest = rest[rest.index(alike(part)) + len(alike(part)) :]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_has_real_options_and_runs_if_it_is_on_the_demo(line):
    _, name, *arguments = shlex.split(line)
    given = typer.main.get_command(app).commands[name].make_context(name, list(arguments)).params
    with_overrides(preset(given.get("preset") or DEFAULT_PRESET).spec, given.get("overrides") or ())
    if given.get("demo"):
        done = resettle(name, *arguments, cwd=ROOT)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("block", ON_THE_DEMO, ids=lambda block: block.partition("\n")[0])
def test_the_output_on_the_demo_is_real(block):
    assert_shows(block, resettle(*shlex.split(block.partition("\n")[0])[2:]).stdout)


@pytest.mark.parametrize("index", range(len(POLICIES)))
def test_a_policy_is_a_dry_run_that_plans(index):
    text = POLICIES[index]
    policy = load(text if text.startswith("apiVersion") else text.replace("spec:\n", HEADER, 1))
    assert policy.spec.dry_run
    assert list(plan_report(demo_snapshot(), policy).summary.by_strategy)


@pytest.mark.parametrize("name", fields_of(Strategies))
def test_a_strategy_has_one_section_with_its_settings_and_a_whole_example(name):
    section = (ROOT / "docs/strategies.md").read_text().partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    settings = set(fields_of(section_in(fields_of(Strategies)[name].annotation))) - {"scope", "startsMoves"}
    assert [each for each in settings if f"`{each}`" not in section] == []
    assert name in load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]).spec.strategies_that_move


@pytest.mark.parametrize("line", [line for line in LINES if re.match("helm (install|upgrade)", line)])
def test_a_helm_command_renders(line):
    words = shlex.split(line)
    assert str(CHART.relative_to(ROOT)) in words
    objects = rendered(*(f"--set={words[at + 1]}" for at, word in enumerate(words) if word == "--set"))
    assert "registry.example.com/resettle:" in yaml.safe_dump(objects)


def with_any_names(text):
    """Pods get random names, the scheduler breaks ties at random, and time passes."""
    text = re.sub(r"(?m)^\S+ Waiting for .*\n", "", text)
    text = re.sub(r"web-\w+-\w{5}\b", "POD", text)
    return re.sub(r"\d\d:\d\d:\d\d", "TIME", re.sub(r"\b[abc]1\b", "NODE", text))


def test_the_first_ten_minutes_go_as_they_are_told(stage, plane, tmp_path):
    stage({"nodes": {"a1": {}, "b1": {}, "c1": {}}})
    path = os.pathsep.join([str(Path(binaries.tool("kubectl")).parent), str(RESETTLE.parent), os.environ["PATH"]])
    environment = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig("admin")), "LANG": "C.UTF-8"}
    steps = [each for each in blocks(ROOT / "docs/getting-started.md", "sh", "console") if "--demo" not in each[1]]
    commands = [text if language == "sh" else text.partition("\n")[0].removeprefix("$ ") for language, text in steps]
    script = "exec 2>&1\n" + "\necho NEXT STEP\n".join(commands)
    done = subprocess.run(["sh", "-ec", script], env=environment, stdout=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stdout
    for (language, text), output in zip(steps, done.stdout.split("NEXT STEP\n"), strict=True):
        if language == "console":
            assert_shows(text, output, with_any_names)
