"""Dry run, suspension and the schedule, as the workload beside an upstream policy sets them."""

import json

import pytest
import yaml

from resettle.policy.loading import load_policies
from tests.policy.texts import HERE, MINIMAL, load, refusal, upstream

RENDERED = HERE / "samples" / "kept" / "rendered-chart-in-dry-run.yaml"
PROGRAM = "/bin/descheduler"
POLICY_FLAG = "--policy-config-file=/policy-dir/policy.yaml"
AS_DRY_RUN = " So the policy is read as a dry run."


def metadata(name, namespace):
    return {"name": name} | ({"namespace": namespace} if namespace else {})


def config_map(name="descheduler", namespace=None, keys=("policy.yaml",)):
    data = dict.fromkeys(keys, upstream())
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(name, namespace), "data": data}


def workload(*args, kind="CronJob", name="d", namespace=None, mounts="descheduler", container=None, pod=None, **spec):
    container = {"name": "main", "command": [PROGRAM], "args": [POLICY_FLAG, *args]} | (container or {})
    pod = {"containers": [container], "volumes": [{"name": "policy", "configMap": {"name": mounts}}]} | (pod or {})
    body = pod if kind == "Pod" else {"template": {"spec": pod}}
    if kind == "CronJob":
        body = {"schedule": "0 4 * * *", "jobTemplate": {"spec": body}}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata(name, namespace), "spec": body | spec}


def read(*objects):
    return load(yaml.dump_all(objects))


def dry_runs(*objects):
    return {policy.name: policy.spec.dry_run for policy in load_policies(yaml.dump_all(objects), "p.yaml")}


def shell(script):
    return {"command": ["/bin/sh", "-ec"], "args": [script]}


def test_the_rendered_chart_in_any_order_and_as_a_list():
    objects = list(yaml.safe_load_all(RENDERED.read_text()))
    as_list = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    for text in (RENDERED.read_text(), yaml.dump_all(objects[::-1]), as_list):
        spec = load(text).spec
        assert (spec.dry_run, spec.suspend, spec.schedule) == (True, True, "0 4 * * *")


@pytest.mark.parametrize("kind", ["CronJob", "Job", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"])
def test_every_kind_of_workload(kind):
    assert read(config_map(), workload("--dry-run", kind=kind)).spec.dry_run
    assert not read(config_map(), workload(kind=kind)).spec.dry_run


@pytest.mark.parametrize(
    ("container", "dry_run"),
    [
        *(({"args": [f"--dry-run={word}"]}, True) for word in ("1", "t", "T", "true", "TRUE", "True")),
        *(({"args": [f"--dry-run={word}"]}, False) for word in ("0", "f", "F", "false", "FALSE", "False")),
        ({"args": ["--dry_run"]}, True),
        ({"args": ["--dry-run", "false"]}, True),
        ({"args": ["--dry-run=false", "--dry-run"]}, True),
        ({"args": ["--dry-run", "--dry-run=false"]}, False),
        ({"args": ["--leader-elect", "--dry-run", "--v", 3]}, True),
        ({"args": ["-v", "$(LEVEL)", "--kubeconfig=$(HOME)/config"]}, False),
        ({"command": [PROGRAM, "--dry-run"]}, True),
        ({"command": None, "args": ["--dry-run"]}, True),
        ({"command": ["tini", "--", PROGRAM], "args": ["--dry-run"]}, True),
        ({"args": ["--dry-run=$(DRY)"], "env": [{"name": "DRY", "value": "true"}]}, True),
        ({"args": ["--dry-run=$(DRY)"], "env": [{"name": "DRY", "value": "false"}]}, False),
        (shell(f"sleep 5 && exec {PROGRAM} {POLICY_FLAG} \\\n  '--dry-run' 2>&1 | tee log"), True),
        (shell(f"# it's not --dry-run\necho starting descheduler\n{PROGRAM} {POLICY_FLAG} # --dry-run\ndate"), False),
    ],
)
def test_a_command_line_is_read_as_upstream_reads_it(container, dry_run):
    policy = read(config_map(), workload(container=container))
    assert (policy.spec.dry_run, policy.warnings[1:]) == (dry_run, ())


NOT_TAKEN = "which is not how upstream takes --dry-run, but may be meant so"
UNREADABLE = "runs a shell script in which the descheduler's flags cannot be told"
FROM_A_SECRET = [{"name": "DRY", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}]


@pytest.mark.parametrize(
    ("given", "doubt"),
    [
        (workload("--dry-run=$(DRY)", container={"env": FROM_A_SECRET}), "has --dry-run=$(DRY), which may mean true"),
        (workload("--dry-run=yes"), "has --dry-run=yes, which may mean true"),
        (workload("--leader-elect", "$(MORE)"), "has $(MORE), which may stand for --dry-run"),
        (workload("-dry-run"), f"has '-dry-run', {NOT_TAKEN}"),
        (workload("--dryRun=true"), f"has '--dryRun=true', {NOT_TAKEN}"),
        (workload("--v=3 --dry-run"), f"has '3 --dry-run', {NOT_TAKEN}"),
        (workload("--", "--dry-run"), f"has '--dry-run', {NOT_TAKEN}"),
        (workload("--v", "--dry-run"), f"has '--dry-run', {NOT_TAKEN}"),
        (workload(container={"command": ["/start.sh"]}), "starts /start.sh, which may add --dry-run"),
        (workload(container=shell(f"{PROGRAM} $FLAGS")), "has $FLAGS, which may stand for --dry-run"),
        (workload(container=shell(f"if a; then {PROGRAM} --dry-run; else {PROGRAM}; fi")), UNREADABLE),
        (workload(container=shell(f"{PROGRAM} 'unclosed")), UNREADABLE),
        (workload(suspend="${PAUSED}"), "has suspend: ${PAUSED}, which may mean true"),
        (workload(kind="Deployment", replicas="${N}"), "has replicas: ${N}, which may mean 0"),
    ],
)
def test_what_cannot_be_known_is_a_dry_run_that_says_why(given, doubt):
    policy = read(config_map(), given)
    assert (policy.spec.dry_run, policy.warnings[1:]) == (True, (f"{given['kind']} d {doubt}.{AS_DRY_RUN}",))


@pytest.mark.parametrize(
    "given",
    [
        workload(suspend=True),
        workload(kind="Job", suspend=True),
        workload(kind="Job", parallelism=0),
        workload(kind="Deployment", replicas=0),
    ],
)
def test_a_workload_that_starts_no_pod_suspends(given):
    spec = read(config_map(), given).spec
    assert (spec.suspend, spec.dry_run) == (True, False)


@pytest.mark.parametrize(
    ("given", "schedule", "zone", "warning"),
    [
        (workload(timeZone="Asia/Tokyo"), "0 4 * * *", "Asia/Tokyo", ""),
        (workload(schedule="CRON_TZ=Asia/Tokyo 0 4 * * *"), "0 4 * * *", "Asia/Tokyo", ""),
        (workload(schedule="@every 2h"), "0 */2 * * *", "UTC", ""),
        (workload(timeZone="${TZ}"), None, "UTC", "'0 4 * * *' depends on the time zone"),
        (workload(timeZone="${TZ}", schedule="5 * * * *"), "5 * * * *", "UTC", "time zone is not carried over"),
        (workload("--descheduling-interval=1m"), "0 4 * * *", "UTC", "also has --descheduling-interval"),
        (workload("--descheduling-interval", "10m", kind="Deployment"), "*/10 * * * *", "UTC", ""),
        (workload("--descheduling_interval=3600s", kind="Deployment"), "0 */1 * * *", "UTC", ""),
        (workload("--descheduling-interval=7m", kind="Deployment"), None, "UTC", "cron has no step of 7m"),
        (workload("--descheduling-interval=0s", kind="Job"), None, "UTC", ""),
    ],
)
def test_the_schedule(given, schedule, zone, warning):
    policy = read(config_map(), given)
    assert (policy.spec.schedule, policy.spec.time_zone, policy.spec.dry_run) == (schedule, zone, False)
    assert warning in policy.warnings[-1] if warning else len(policy.warnings) == 1


def test_each_release_gets_its_own_workload():
    by_name = [config_map("a"), config_map("b"), workload(mounts="a"), workload("--dry-run", mounts="b")]
    assert dry_runs(*by_name) == {"a": False, "b": True}
    by_namespace = [config_map(namespace="x"), config_map(namespace="z")]
    by_namespace += [workload("--dry-run", namespace="x"), workload(namespace="z")]
    assert dry_runs(*by_namespace) == {"descheduler-x": True, "descheduler-z": False}
    by_key = [config_map(keys=["policy.yaml", "new.yaml"]), workload()]
    by_key.append(workload("--policy-config-file", "/policy-dir/new.yaml", "--dry-run"))
    assert dry_runs(*by_key) == {"descheduler-policy": False, "descheduler-new": True}
    assert "a second policy is named descheduler." in refusal(yaml.dump_all([config_map(), config_map()]))


def test_the_mount_tells_which_of_two_config_maps_is_read():
    volumes = [{"name": name, "projected": {"sources": [{"configMap": {"name": name}}]}} for name in "ab"]
    mounts = [{"name": "a", "mountPath": "/spare"}, {"name": "b", "mountPath": "/policy-dir"}]
    given = workload("--dry-run", container={"volumeMounts": mounts}, pod={"volumes": volumes})
    assert dry_runs(config_map("a"), config_map("b"), given, workload(mounts="a")) == {"a": False, "b": True}


@pytest.mark.parametrize(("name", "mounts"), [("p-7g2hk9tm4b", "p-7g2hk9tm4b"), ("p-7g2hk9tm4b", "p")])
def test_kustomize_s_hash_and_a_namespace_on_one_side_only(name, mounts):
    spec = read(config_map(name, "kube-system"), workload("--dry-run", mounts=mounts)).spec
    assert (spec.dry_run, spec.schedule) == (True, "0 4 * * *")


@pytest.mark.parametrize(
    ("other", "dry_run", "schedule", "warning"),
    [
        (workload("--dry-run", name="e"), True, "0 4 * * *", f"only some are in dry run.{AS_DRY_RUN}"),
        (workload(name="e", suspend=True), True, "0 4 * * *", f"only some are suspended.{AS_DRY_RUN}"),
        (workload(name="e", schedule="@daily"), False, None, "CronJob d and CronJob e have different ones"),
    ],
)
def test_two_workloads_that_disagree(other, dry_run, schedule, warning):
    policy = read(config_map(), workload(), other)
    assert (policy.spec.dry_run, policy.spec.suspend, policy.spec.schedule) == (dry_run, False, schedule)
    assert warning in policy.warnings[1]


def test_a_workload_that_may_run_the_policy_holds_it_back():
    patch = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "descheduler"},
        "spec": {"suspend": True},
    }
    policy = read(config_map(), workload(name="descheduler"), patch)
    assert policy.warnings[1] == f"CronJob descheduler is suspended, and may be what runs this policy.{AS_DRY_RUN}"
    spec = read(config_map(), workload("--dry-run", mounts="prefixed-descheduler")).spec
    assert (spec.dry_run, spec.schedule) == (True, None)


def test_a_bare_policy_takes_the_workload_beside_it_but_one_of_ours_does_not():
    spec = read(json.loads(upstream()), workload("--dry-run")).spec
    assert (spec.dry_run, spec.schedule) == (True, "0 4 * * *")
    assert read(yaml.safe_load(MINIMAL), workload(suspend=True)) == load(MINIMAL)


def test_other_programs_sidecars_and_old_jobs_do_not_count():
    backup = workload(name="backup", mounts="b", suspend=True, container={"command": ["b"], "args": ["--dry-run"]})
    old = workload("--dry-run", kind="Job", name="d-1")
    old["metadata"]["ownerReferences"] = [{"kind": "CronJob", "name": "d"}]
    current = workload()
    current["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"].insert(0, {"args": ["--dry-run"]})
    policy = read(config_map(), backup, old, current)
    assert (policy.spec.dry_run, policy.spec.suspend, policy.warnings[1:]) == (False, False, ())


def test_a_config_map_alone_says_what_it_cannot_tell():
    assert read(config_map()).warnings[1].startswith("The file has the ConfigMap without its CronJob or Deployment.")
