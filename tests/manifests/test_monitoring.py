"""The alert rules and the dashboard."""

import json
import re
import subprocess
from pathlib import Path

import yaml

from resettle.operator import status
from resettle.operator.telemetry import Metrics
from tests.operator.entries import at, entry, with_status
from tests.operator.harness import MANIFESTS
from tests.support import binaries

ALERTS = MANIFESTS / "chart/files/alerts.yaml"
DASHBOARD = MANIFESTS / "chart/files/dashboard.json"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
QUERIES = [target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel["targets"]]


def promtool(*arguments):
    done = subprocess.run([binaries.tool("promtool"), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def families():
    policy = entry(schedule="@hourly")
    metrics = Metrics(lambda: True, lambda: [with_status(policy, status.observed(policy, at("01:00")))], list, list)
    metrics.track([policy.name])
    return [family for family in metrics.registry.collect() if family.name.startswith("resettle_")]


def test_the_rules_pass_promtool_and_each_fires_when_it_should():
    promtool("check", "rules", ALERTS)
    cases = Path(__file__).with_name("alerts-test.yaml")
    promtool("test", "rules", cases)
    assert set(re.findall(r"Resettle\w+", cases.read_text())) == {rule["alert"] for rule in RULES}


def test_the_dashboard_s_queries_parse(tmp_path):
    rules = [{"record": f"query{n}", "expr": re.sub(r"\$__\w+", "5m", query)} for n, query in enumerate(QUERIES)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_queries_use_only_series_that_exist():
    samples = [sample for family in families() for sample in family.samples]
    [_, variable] = json.loads(DASHBOARD.read_text())["templating"]["list"]
    for query in [*QUERIES, variable["query"], *(rule["expr"] for rule in RULES)]:
        selectors = re.findall(r"(resettle_\w+)(?:\{(.*?)\})?", query)
        assert selectors, query
        for name, matchers in selectors:
            series = [sample.labels for sample in samples if sample.name == name]
            assert series, name
            assert set(re.findall(r"by \((\w+)\)", query)) <= set(series[0]), query
            for label, values in re.findall(r'(\w+)=~?"(.*?)"', matchers.replace("$policy", "nightly")):
                assert set(values.split("|")) <= {labels[label] for labels in series}, query


def test_the_manual_lists_every_metric_and_alert():
    manual = (MANIFESTS.parent / "docs/reference/operator.md").read_text()
    names = {each.name + {"counter": "_total", "info": "_info"}.get(each.type, "") for each in families()}
    assert set(re.findall(r"^\| `(resettle_\w+)`", manual, re.MULTILINE)) == names
    assert set(re.findall(r"^\| `(Resettle[A-Z]\w+)`", manual, re.MULTILINE)) == {rule["alert"] for rule in RULES}
