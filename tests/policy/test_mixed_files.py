"""Files in which a release, a values file or a policy stands beside other documents."""

import json

import pytest
import yaml

from tests.policy.test_releases import (
    DRY,
    FROM_MAP,
    LIVE,
    NIGHTLY,
    POLICY,
    api_object,
    application,
    argo,
    flux,
    parameter,
    refused,
    values_map,
)
from tests.policy.test_workloads import AS_DRY_RUN, config_map, dry_runs, read, workload
from tests.policy.texts import MINIMAL, load, upstream

NAME_REFERENCE = {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": [{"path": "spec/valuesFrom/name"}]}]}
AT_NIGHT = {"schedule": "0 4 * * *"}
LIMIT = {"deschedulerPolicy": {"maxNoOfPodsToEvictTotal": 1}}
DIFFERS = "HelmRelease descheduler has a deschedulerPolicy that differs from the one that is read."


def doubts(policy):
    return [warning.removesuffix(AS_DRY_RUN) for warning in policy.warnings if warning.endswith(AS_DRY_RUN)]


def taking(values):
    return flux(values=values, valuesFrom=[FROM_MAP])


@pytest.mark.parametrize(
    "stray", [{"nodeSelector": "pool=batch"}, {"ingress": {"enabled": True}, "replicas": 2}, {"spec": AT_NIGHT}]
)
def test_a_stray_mapping_is_not_the_missing_values_file(stray):
    assert refused(taking(POLICY), stray).endswith("Is there a stray --- above?")


def test_a_piece_of_one_of_our_policies_is_not_taken_for_values():
    assert refused(yaml.safe_load(MINIMAL), {"suspend": True}).endswith("Is there a stray --- above?")


def test_another_chart_s_values_do_not_end_the_doubt():
    assert doubts(read(taking(POLICY), {"backup": AT_NIGHT})) == [
        "A values file has nothing for the chart, so it may not be the one that HelmRelease descheduler takes."
    ]


def test_values_with_no_policy_fill_their_place():
    assert not read(taking(POLICY), {"replicas": 2}).spec.dry_run
    spec = read(taking({"tidy": POLICY}), {"tidy": {"suspend": True}}).spec
    assert (spec.dry_run, spec.suspend) == (False, True)


@pytest.mark.parametrize(
    "text",
    [NAME_REFERENCE, {"Pulled": "a:1", "Digest": "sha256:a"}, {"NAME": "d", "STATUS": "deployed", "MANIFEST": None}],
)
def test_what_a_tool_adds_is_skipped(text):
    for objects in ([config_map(), workload()], [taking(POLICY)], [taking(AT_NIGHT), POLICY]):
        assert read(text, *objects) == read(*objects)


def test_fewer_files_than_places_stand_for_those_that_are_listed():
    release = application(source={"path": "d", "helm": {"valueFiles": ["prod.yaml"]}})
    assert doubts(read(release, {"tidy": POLICY})) == [
        "Application descheduler also takes values from the file d/values.yaml, which this file lacks."
    ]
    assert not read(release, {"tidy": POLICY | DRY}, {"tidy": LIVE}).spec.dry_run


@pytest.mark.parametrize(
    ("inline", "file", "doubt"),
    [
        (LIMIT, POLICY, "changes the deschedulerPolicy of the values file."),
        (LIVE, POLICY | DRY, "turns off the dry run of the values file."),
        ({"suspend": False}, POLICY | {"suspend": True}, "turns off the suspension of the values file, which is kept."),
    ],
)
def test_a_release_never_widens_its_values_file(inline, file, doubt):
    policy = read(taking(inline), file)
    assert (doubts(policy), policy.spec.suspend) == ([f"HelmRelease descheduler {doubt}"], "suspend" in file)
    assert doubts(read(taking(file), file)) == []


@pytest.mark.parametrize(
    "release",
    [
        taking({"kind": "${KIND}"}),
        taking({"deschedulerPolicy": None}),
        argo(valueFiles=["a.yaml", "b.yaml"], parameters=parameter("deschedulerPolicy.profiles[0].name", "a")),
    ],
)
def test_a_values_file_is_read_alone_if_the_merge_fails(release):
    policy = read(release, NIGHTLY)
    assert policy.spec == read(NIGHTLY | DRY).spec
    assert doubts(policy)[0].startswith(f"The values file is read without {release['kind']} descheduler: p.yaml:")


def test_a_release_that_cannot_be_merged_still_suspends_and_schedules():
    spec = read(taking({"kind": "${KIND}", "suspend": True} | AT_NIGHT), POLICY).spec
    assert (spec.suspend, spec.schedule) == (True, "0 4 * * *")


def test_a_values_file_stays_the_only_policy():
    assert dry_runs(taking({}), flux("second", values=POLICY), POLICY) == {"descheduler": False}


def test_a_deployment_s_values_stay_suspended():
    assert read(POLICY | {"kind": "Deployment", "suspend": True, "deschedulingInterval": "7m"}).spec.suspend


@pytest.mark.parametrize("given", [config_map(), json.loads(upstream()), POLICY])
@pytest.mark.parametrize(("own", "expected"), [({"deschedulerPolicy": None}, []), (POLICY, []), (LIMIT, [DIFFERS])])
def test_a_release_beside_a_policy_gives_its_schedule(given, own, expected):
    policy = read(given, flux(values=own | AT_NIGHT | {"timeZone": "Asia/Tokyo"}))
    assert (policy.spec.schedule, policy.spec.time_zone, doubts(policy)) == ("0 4 * * *", "Asia/Tokyo", expected)


@pytest.mark.parametrize(
    ("objects", "schedule"),
    [
        ([NIGHTLY, flux()], "0 4 * * *"),
        ([config_map(), workload(), flux(values={"schedule": "@daily", "timeZone": "Asia/Tokyo"})], "0 4 * * *"),
        ([config_map(), flux(values=AT_NIGHT), flux("descheduler-b")], None),
    ],
)
def test_a_release_gives_no_schedule_in_place_of_a_surer_one(objects, schedule):
    spec = read(*objects).spec
    assert (spec.schedule, spec.time_zone) == (schedule, "UTC")


def folder(name, **spec):
    return api_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec={"path": f"apps/{name}"} | spec)


def patch(path, value, **target):
    return [{"target": target, "patch": yaml.dump([{"op": "add", "path": path, "value": value}])}]


NEW_ARGS = patch("/spec/template/spec/containers/0/args", ["a"], kind="Deployment")
SHOP = application(source={"path": "shop", "kustomize": {"patches": NEW_ARGS}}) | {"metadata": {"name": "shop"}}
KUBECTL = {"image": "kubectl", "command": ["kubectl", "delete", "pods"], "args": []}
INSTALLATIONS = [[flux(values=POLICY)], [config_map(), workload(name="descheduler")]]


@pytest.mark.parametrize("objects", INSTALLATIONS)
@pytest.mark.parametrize(
    "other",
    [
        folder("grafana", components=["../backup"]),
        SHOP,
        {"resources": ["a"], "patches": [{"path": "a.yaml", "target": {"name": "grafana"}}]},
        values_map({"cmdOptions": {"v": 3}}, "metrics-server-values"),
        workload(kind="Job", name="descheduler-cleanup", mounts="scripts", container=KUBECTL),
    ],
)
def test_another_program_s_objects_change_nothing(objects, other):
    assert read(*objects, other) == read(*objects)


@pytest.mark.parametrize("objects", INSTALLATIONS)
@pytest.mark.parametrize(
    "other",
    [
        folder("descheduler", components=["../paused"]),
        folder("all", patches=patch("/spec/suspend", True, kind="CronJob")),
        folder("all", patches=patch("/spec/valuesFrom", [FROM_MAP], kind="HelmRelease")),
        folder("all", replicas=[{"name": "descheduler", "count": 0}]),
    ],
)
def test_a_folder_that_may_hold_upstream_still_counts(objects, other):
    assert read(*objects, other).spec.dry_run


@pytest.mark.parametrize("given", [config_map(), yaml.safe_load(MINIMAL), POLICY, flux(values=POLICY)])
def test_an_odd_key_is_no_second_policy(given):
    assert read(given, config_map("old", keys=["policy.yaml.bak"])) == load(yaml.dump(given))


def test_an_odd_key_is_read_beside_a_release_with_no_policy():
    assert read(config_map(keys=["policy"]), flux(values=AT_NIGHT)).spec.schedule == "0 4 * * *"
