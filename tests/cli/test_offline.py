"""The commands that need no cluster, run as a user runs them."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.files.clusters import listing
from tests.support.objects import policy
from tests.support.offline_plans import PAIR
from tests.support.snapshots import objects_of
from tests.support.staged_case import RESETTLE


def resettle(*arguments, program=RESETTLE, **options):
    # Should a command reach for a cluster after all, it finds none.
    environment = os.environ | {"KUBECONFIG": os.devnull, "KUBERNETES_SERVICE_HOST": ""} | options.pop("env", {})
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, env=environment, **options)


def report(*arguments, **options):
    done = resettle("plan", "-o", "json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def workloads(entries):
    return {entry["workload"] for entry in entries}


def test_a_snapshot_plans_the_same_from_a_file_and_from_standard_input(tmp_path):
    file = tmp_path / "cluster.json"
    assert resettle("snapshot", "--demo", file).stderr == f"Wrote 9 nodes and 35 pods to {file}.\n"
    assert resettle("snapshot", "--demo").stdout == file.read_text()
    assert report("--from", file) == report("--from", "-", input=file.read_text()) == report("--demo")


def test_the_demo_takes_a_policy(tmp_path):
    file = tmp_path / "policy.yaml"
    file.write_text(yaml.safe_dump(policy({})))
    found = report("--demo", "--policy", file)
    assert (workloads(found["moves"]), workloads(found["blocked"])) == ({"Deployment/checkout"}, {"Deployment/ledger"})


def test_namespaces_narrow_the_report_and_a_misspelt_one_is_pointed_out():
    done = resettle("plan", "--demo", "-o", "json", "-n", "payments", "-n", "shops")
    found = json.loads(done.stdout)
    assert (found["moves"], workloads(found["blocked"])) == ([], {"Deployment/ledger"})
    assert [advice["code"] for advice in found["advice"]] == ["BudgetNeverAllows", "ImmediateBinding"]
    assert done.stderr == "Warning: There is no namespace shops. Did you mean shop?\n"


def test_a_misspelt_exclusion_is_pointed_out():
    done = resettle("plan", "--demo", "--set", "scope.namespaces.exclude=shpo,monitoring")
    assert done.stderr == "Warning: There is no namespace shpo. Did you mean shop?\n"


def test_namespaces_never_widen_the_policys_scope(tmp_path):
    file, scope = tmp_path / "policy.yaml", {"namespaces": {"include": ["db"]}}
    file.write_text(yaml.safe_dump(policy({"policy": {"strategies": {"nodeTaints": {}}, "scope": scope}})))
    done = resettle("plan", "--demo", "--policy", file, "-n", "shop")
    assert (done.returncode, done.stderr) == (2, "Error: --namespace: the policy's scope leaves out shop.\n")


@pytest.mark.parametrize(
    ("namespace", "kind", "status"), [("shop", "violations", 4), ("shop", "blocked", 0), ("payments", "advice", 4)]
)
def test_fail_on(namespace, kind, status):
    done = resettle("plan", "--demo", "-n", namespace, "--fail-on", kind)
    assert done.returncode == status
    assert "Dry run of policy first-report" in done.stdout


def test_plan_and_explain_with_no_policy_take_the_first_report():
    assert report("--demo") == report("--demo", "--preset", "first-report")
    assert "Under the policy first-report, 1 would move." in resettle("explain", "--demo", "shop/cart").stdout


def test_a_remedy_can_be_pasted_and_frees_what_it_says():
    first = resettle("plan", "--demo", "-n", "payments").stdout
    headline, step = first.splitlines()[:2]
    assert headline == "1 node is tainted. 1 pod cannot move."
    assert "Frees 1 pod  DisruptionBudget" in first
    command = step.rpartition(": ")[2]
    assert command == "resettle plan --demo --namespace payments --set surge.allowZeroBudgets=true"
    assert workloads(report(*command.split()[2:])["moves"]) == {"Deployment/ledger"}


def test_a_suggested_command_repeats_the_options(tmp_path):
    file = tmp_path / "my policy.yaml"
    file.write_text(yaml.safe_dump(policy({"policy": {"strategies": {"nodeTaints": {}}, "suspend": True}})))
    done = resettle("plan", "--demo", "-p", file, "--no-surge", "--set", "limits.perRun=5", "--fail-on", "damage")
    # A report on a file must lead to no command that evicts.
    assert done.stdout.splitlines()[1].endswith(f": resettle plan --policy '{file}' --no-surge --set limits.perRun=5")


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ("--no-surge -n payments", "--namespace payments --set surge.enabled=true --set surge.allowZeroBudgets=true"),
        ("--preset make-room -n shop", "--preset zone-came-back --namespace shop"),
        (
            "--set limits.perRun=0 -n shop --set confidence=90",
            "--namespace shop --set confidence=90 --set limits.perRun=12",
        ),
    ],
)
def test_a_suggested_command_keeps_the_scope_and_drops_what_would_undo_it(arguments, command):
    step = resettle("plan", "--demo", *arguments.split()).stdout.splitlines()[1]
    assert step.endswith(f": resettle plan --demo {command}")


def test_a_drain():
    found = report("--demo", "--drain", "worker-b3")
    assert (found["drained"], workloads(found["blocked"])) == (["worker-b3"], {"Deployment/ledger"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plan", "--demo", "--from", "x"], "--from and --demo name different clusters"),
        (["plan", "--demo", "--policy", "missing.yaml"], "missing.yaml"),
        (["plan", "--demo", "--set", "protect.minPodAg=0s"], "no field minPodAg. Did you mean minPodAge?"),
        (["explain", "--demo", "db/postgres", "--set", "limits.perRun=-1"], "limits.perRun: must be at least 0"),
        (["plan", "--kubeconfig", ""], "--kubeconfig is empty"),
        (["plan", "--demo", "-n", ""], "--namespace is empty"),
        (["plan", "--from", "-", "--policy", "-"], "Standard input can be read only once"),
        (["plan", "--demo", "--drain", "worker-a1", "-n", "shop"], "does not go with --namespace"),
        (["run", "--policy", "policies/first-report.yaml", "--wait-timeout", "10"], "--wait-timeout: '10' is not"),
        (["drain", "--demo", "--dry-run", "worker-a11"], "There is no node 'worker-a11'. Did you mean worker-a1?"),
        (["drain", "--demo", "--dry-run=client", "-l", ""], "no node has the labels ''"),
        (["drain", "--demo", "--dry-run", "worker-a1", "--pod-selector=a=("], "is not a label selector"),
        (["drain", "--demo", "--dry-run=none", "worker-a1"], "they need --dry-run"),
        (["explain", "--demo", "deployment/web"], "There is no namespace deployment. Write NAMESPACE/NAME"),
        (["plan", "--demo", "--set", "surge=false"], "Write surge.enabled=false"),
        (["explain", "--demo", "postgres-0"], "Name a pod or a workload as NAMESPACE/NAME"),
        (["explain", "--demo", "db/postgress-0"], "Did you mean db/postgres-0?"),
        (["snapshot", "--demo", "no/such/folder.json"], "cannot be written"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, words):
    done = resettle(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr


def test_no_cluster_gets_one_line_and_status_1(tmp_path):
    done = resettle("plan", "--kubeconfig", tmp_path / "absent")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "absent" in done.stderr


def test_it_is_a_kubectl_plugin_and_completes_in_the_shell():
    assert resettle("--version", program=RESETTLE.with_name("kubectl-resettle")).stdout.startswith("resettle ")
    asking = {"_RESETTLE_COMPLETE": "complete_bash", "COMP_WORDS": "resettle plan --dr", "COMP_CWORD": "2"}
    assert resettle(env=asking).stdout.split() == ["--drain"]


def test_a_preset_plans_like_its_file_and_can_be_printed():
    file = Path(__file__).parents[2] / "policies/zone-came-back.yaml"
    assert resettle("presets", "zone-came-back").stdout == file.read_text()
    assert report("--demo", "--preset", "zone-came-back")["moves"] == report("--demo", "--policy", file)["moves"]
    names = [line.split()[0] for line in resettle("presets").stdout.splitlines()]
    assert names == sorted(each.stem for each in file.parent.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["plan", "--demo", "--preset", "zone-come-back"], "Did you mean zone-came-back?"),
        (["plan", "--demo", "--preset", ""], "There is no preset ''"),
        (["presets", "../presets/first-report"], "There is no preset"),
        (["plan", "--demo", "--preset", "first-report", "--policy", "x.yaml"], "neither --policy nor --name"),
        (["run", "--evict"], "--policy or --preset"),
    ],
)
def test_a_preset_that_is_wrongly_named(arguments, words):
    done = resettle(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_downtime_and_lost_data_each_take_their_option(tmp_path):
    workloads = {"solo": {"at": ["a1"]}, "cache": {"at": ["a1"], "emptyDirs": {"data": "/data"}}}
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps(listing(objects_of({"nodes": PAIR, "workloads": workloads}))))
    plan = ["--from", dump, "--preset", "first-report", "--no-surge"]

    def moved(*options):
        return {move["pod"]: move["lastCopies"] for move in report(*plan, *options)["moves"]}

    assert moved() == moved("--delete-emptydir-data") == {}
    assert [(move["pod"], move["surge"]) for move in report(*plan[:-1])["moves"]] == [("solo-0", True)]
    assert moved("--allow-downtime") == {"solo-0": []}
    assert moved("--allow-downtime", "--delete-emptydir-data") == {"solo-0": [], "cache-0": ["data"]}
    text = " ".join(resettle("plan", *plan, "--allow-downtime", "--delete-emptydir-data").stdout.split())
    assert "These volumes would be lost, and may be the last copy: default/Deployment/cache/data." in text
