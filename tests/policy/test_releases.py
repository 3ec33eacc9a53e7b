"""The values of upstream's chart, where GitOps tools keep them."""

import base64
import json

import pytest
import yaml

from resettle.policy.loading import load_policies
from tests.policy.test_workloads import AS_DRY_RUN, POLICY_FLAG, config_map, dry_runs, read, workload
from tests.policy.texts import HERE, MINIMAL, load, refusal, spec_of, upstream

KEPT = HERE / "samples" / "kept"
POLICY = {"deschedulerPolicy": {"profiles": json.loads(upstream())["profiles"]}}
NIGHTLY = POLICY | {"schedule": "0 4 * * *"}
DRY = {"cmdOptions": {"dry-run": True}}
LIVE = {"cmdOptions": {"dry-run": False}}
FROM_MAP = {"kind": "ConfigMap", "name": "v"}
CHART_YAML = {"apiVersion": "v2", "name": "tidy", "version": "1.0.0", "dependencies": [{"name": "descheduler"}]}
UPSTREAM_SOURCE = {"repoURL": "https://github.com/kubernetes-sigs/descheduler.git", "path": "charts/descheduler"}
RENDER = "Give the output of helm template instead"


def api_object(api_version, kind, name="descheduler", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def flux(name="descheduler", **spec):
    return api_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def flux_source(kind, url):
    return api_object("source.toolkit.fluxcd.io/v1", kind, "s", spec={"url": url})


def values_map(values, name="v", key="values.yaml"):
    return api_object("v1", "ConfigMap", name, data={key: values if isinstance(values, str) else yaml.dump(values)})


def secret(values, encoding="utf-8"):
    data = base64.b64encode(yaml.dump(values).encode(encoding)).decode()
    return api_object("v1", "Secret", "v", data={"values.yaml": data})


def application(**spec):
    return api_object("argoproj.io/v1alpha1", "Application", spec=spec)


def argo(**helm):
    return application(source={"chart": "descheduler", "helm": helm})


def application_set(values, **spec):
    template = argo(values=values) | {"metadata": {"name": "{{name}}"}}
    return api_object("argoproj.io/v1alpha1", "ApplicationSet", spec={"template": template} | spec)


def k3s(kind="HelmChart", **spec):
    return api_object("helm.cattle.io/v1", kind, spec=spec)


def kustomization(chart, **fields):
    return {"helmCharts": [{"name": "other", "valuesFile": "other.yaml"}, {"name": "descheduler"} | chart], **fields}


def patched(patch, **entry):
    return flux(values=NIGHTLY, postRenderers=[{"kustomize": {"patches": [{"patch": yaml.dump(patch)} | entry]}}])


def refused(*objects):
    return refusal(yaml.dump_all(objects))


@pytest.mark.parametrize(
    ("name", "schedule"),
    [("argo-application", "0 4 * * *"), ("flux-release", "*/10 * * * *"), ("parent-chart-values", "0 4 * * *")],
)
def test_a_sample_is_read_as_its_first_line_says(name, schedule):
    text = (KEPT / f"{name}.yaml").read_text()
    assert spec_of(text) == spec_of(upstream()) | {"schedule": schedule}
    assert (load(text).name, load(text).warnings[2:]) == ("descheduler", ())


def test_a_release_whose_values_are_elsewhere_names_them():
    assert refusal((KEPT / "flux-release-values-elsewhere.yaml").read_text()) == (
        "p.yaml:7: spec.valuesFrom[0]: HelmRelease descheduler takes its values from the ConfigMap descheduler-values. "
        "Give the file with that ConfigMap instead, or the values file that it is generated from."
    )


FORMS = {
    "Flux": lambda values: [flux(values=values)],
    "Flux, from a ConfigMap": lambda values: [values_map(values), flux("tidy", valuesFrom=[FROM_MAP])],
    "Flux, from a hashed ConfigMap": lambda values: [flux(valuesFrom=[FROM_MAP]), values_map(values, "v-7g2hk9tm4b")],
    "Flux, from a Secret": lambda values: [flux(valuesFrom=[FROM_MAP | {"kind": "Secret"}]), secret(values)],
    "a Secret from a file that PowerShell wrote": lambda values: [secret(values, "utf-16")],
    "Flux, with the values file": lambda values: [flux(valuesFrom=[FROM_MAP]), values],
    "Flux, of a parent chart": lambda values: [flux("platform", values={"tidy": values})],
    "a values ConfigMap": lambda values: [values_map(values, key="prod")],
    "Argo CD, as text": lambda values: [argo(values=yaml.dump(values))],
    "Argo CD, as an object": lambda values: [argo(valuesObject=values)],
    "Argo CD, with the values file": lambda values: [argo(valueFiles=["$values/v.yaml"]), values],
    "Argo CD, among sources": lambda values: [
        application(sources=[{"chart": "a", "helm": {"values": "{{"}}, argo(valuesObject=values)["spec"]["source"]])
    ],
    "an ApplicationSet": lambda values: [application_set(yaml.dump(values) + "nameOverride: {{ .name }}-a\n")],
    "a parent chart": lambda values: [{"global": {"a": 1}, "addons": {"tidy": values}, "other": {"suspend": True}}],
    "a parent chart, under a key like a tool's": lambda values: [{"descheduler-values": values}],
    "a parent chart with resources": lambda values: [{"resources": ["a"], "tidy": values}],
    "a parent chart with its Chart.yaml": lambda values: [CHART_YAML, {"tidy": values}],
    "Argo CD, from a registry": lambda values: [
        application(source={"repoURL": "oci://example.com/d", "path": ".", "helm": {"valuesObject": values}})
    ],
    "Argo CD, from upstream's repository": lambda values: [
        application(source=UPSTREAM_SOURCE | {"helm": {"valuesObject": values}})
    ],
    "Argo CD, with the chart's own values": lambda values: [argo(valueFiles=["values.yaml"], valuesObject=values)],
    "Argo CD, with a file that cannot matter": lambda values: [
        argo(valuesObject=values, fileParameters=[{"name": "podAnnotations.a", "path": "a.txt"}])
    ],
    "Flux, from upstream's repository": lambda values: [
        flux(values=values, chart={"spec": {"chart": "charts/d", "sourceRef": {"kind": "GitRepository", "name": "s"}}}),
        flux_source("GitRepository", UPSTREAM_SOURCE["repoURL"]),
    ],
    "Flux, with a Secret that cannot matter": lambda values: [
        flux(values=values, valuesFrom=[{"kind": "Secret", "name": "s", "targetPath": "serviceMonitor.token"}])
    ],
    "k3s": lambda values: [k3s(valuesContent=yaml.dump(values))],
    "k3s, with a config": lambda values: [k3s("HelmChartConfig", valuesContent=yaml.dump(values)), k3s()],
    "k3s, from a Secret": lambda values: [k3s(valuesSecrets=[{"name": "v", "keys": ["values.yaml"]}]), secret(values)],
    "kustomize": lambda values: [kustomization({"valuesInline": values})],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("values", [NIGHTLY, NIGHTLY | DRY, NIGHTLY | {"suspend": True, "timeZone": "Asia/Tokyo"}])
def test_values_mean_the_same_wherever_they_are(form, values):
    others = [flux("backup", values={"suspend": True} | DRY, valuesFrom=[{"kind": "Secret", "name": "backup"}])]
    assert read(*FORMS[form](values), *others).spec == read(values).spec


AT_TARGET = FROM_MAP | {"valuesKey": "dry", "targetPath": "cmdOptions.dry-run"}


def parameter(name, value):
    return [{"name": name, "value": value}]


@pytest.mark.parametrize(
    ("objects", "dry_run"),
    [
        ([flux(values=POLICY, valuesFrom=[FROM_MAP]), values_map(DRY)], True),
        ([flux(values=POLICY | LIVE, valuesFrom=[FROM_MAP]), values_map(DRY)], False),
        ([flux(values={"cmdOptions": {"v": 3}}, valuesFrom=[FROM_MAP]), values_map(POLICY | DRY)], True),
        ([flux(values=POLICY | LIVE, valuesFrom=[AT_TARGET]), values_map("true", key="dry")], True),
        ([argo(valuesObject=POLICY | LIVE, parameters=parameter("cmdOptions.dry-run", "true"))], True),
        ([argo(valuesObject=POLICY | DRY, parameters=parameter("cmdOptions.dry-run", "false"))], False),
        ([argo(valuesObject={"sub": POLICY}, parameters=parameter("sub.cmdOptions.dry-run", "true"))], True),
        ([argo(valuesObject=POLICY, parameters=parameter("command", "{/bin/descheduler,--dry-run}"))], True),
        ([argo(valueFiles=["a.yaml", "b.yaml"]), POLICY | LIVE, DRY], True),
        ([k3s(valuesContent=yaml.dump(POLICY | LIVE), set={"cmdOptions.dry-run": "true"})], True),
        ([k3s(valuesContent=yaml.dump(POLICY | LIVE)), k3s("HelmChartConfig", values=DRY)], True),
        ([kustomization({"valuesFile": "v.yaml", "valuesInline": DRY}), POLICY | LIVE], True),
        ([kustomization({"valuesFile": "v.yaml", "valuesInline": LIVE, "valuesMerge": "merge"}), POLICY | DRY], True),
        ([kustomization({"valuesFile": "v.yaml", "valuesInline": POLICY, "valuesMerge": "replace"})], False),
        ([POLICY | {"command": ["sh", "-c", "descheduler --dry-run"]}], True),
        ([patched([{"op": "add", "path": "/rules/-", "value": {"args": 1}}], target={"kind": "ClusterRole"})], False),
        ([patched({"kind": "CronJob", "spec": {"startingDeadlineSeconds": 5}})], False),
        ([patched([{"op": "replace", "path": "/spec/replicas", "value": 2}], target={"kind": "Deployment"})], False),
        ([kustomization({"valuesInline": POLICY}, patches=[{"path": "a.yaml", "target": {"name": "other"}}])], False),
    ],
)
def test_values_from_several_places_are_merged_in_the_tool_s_order(objects, dry_run):
    policy = read(*objects)
    assert policy.spec.dry_run == dry_run
    assert not any(warning.endswith(AS_DRY_RUN) for warning in policy.warnings)


def test_a_parameter_reaches_into_a_list_and_leaves_an_alias_alone():
    index = [each["name"] for each in POLICY["deschedulerPolicy"]["profiles"][0]["pluginConfig"]].index(
        "DefaultEvictor"
    )
    parameters = parameter(f"a.deschedulerPolicy.profiles[0].pluginConfig[{index}].args.minReplicas", "3")
    text = yaml.dump(argo(valuesObject={"a": POLICY, "b": POLICY}, parameters=parameters))
    found = {policy.name: policy.spec.protect.min_replicas for policy in load_policies(text, "p.yaml")}
    assert found == {"descheduler-a": 3, "descheduler-b": 0}


ADD_FLAG = {"op": "add", "path": "/spec/jobTemplate/spec/template/spec/containers/0/args/-", "value": "--dry-run"}
ENCRYPTED = api_object("v1", "Secret", "v", stringData={"values.yaml": "ENC[AES256_GCM,data:abc]"})
FLUX_KUSTOMIZATION = api_object(
    "kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec={"patches": [{"patch": yaml.dump(flux(values=DRY))}]}
)
DOUBTED = {
    "also takes values from the ConfigMap v, which this file lacks": [flux(values=POLICY, valuesFrom=[FROM_MAP])],
    "from the Secret v": [flux(values=POLICY, valuesFrom=[FROM_MAP | {"kind": "Secret"}]), ENCRYPTED],
    "from the ConfigMap v (key dry)": [flux(values=POLICY, valuesFrom=[AT_TARGET])],
    "from the file prod.yaml": [flux(values=POLICY, chart={"spec": {"valuesFiles": ["prod.yaml"]}})],
    "from the file b.yaml": [argo(valueFiles=["a.yaml", "b.yaml"]), POLICY],
    "from the file charts/d/values.yaml": [application(source={"path": "charts/d", "helm": {"valuesObject": POLICY}})],
    "from the file flags.txt": [
        argo(valuesObject=POLICY, fileParameters=[{"name": "command[1]", "path": "flags.txt"}])
    ],
    "from the file more.yaml": [kustomization({"valuesInline": POLICY, "additionalValuesFiles": ["more.yaml"]})],
    "is suspended, so its values may not be those": [flux(values=POLICY, suspend=True)],
    "has a patch of args, which resettle does not apply": [patched([ADD_FLAG], target={"kind": "CronJob"})],
    "has a patch of suspend": [patched({"kind": "CronJob", "spec": {"suspend": True}})],
    "has a patch of replicas": [patched({"kind": "Deployment", "spec": {"replicas": 0}})],
    "has a patch of values": [flux(values=POLICY), FLUX_KUSTOMIZATION],
    "has a patch in p.yaml": [kustomization({"valuesInline": POLICY}, patches=[{"path": "p.yaml"}])],
    "has a patch in old.yaml": [config_map(), workload(), {"resources": ["a"], "patchesStrategicMerge": ["old.yaml"]}],
    "has components": [kustomization({"valuesInline": POLICY}, components=["../paused"])],
    "to 0": [kustomization({"valuesInline": POLICY}, replicas=[{"name": "descheduler", "count": 0}])],
    "which Argo CD ignores beside valuesObject": [argo(valuesObject=POLICY, values=yaml.dump(DRY))],
    "has a templatePatch": [application_set(yaml.dump(POLICY), templatePatch="spec: {}")],
    "a template of its own": [
        application_set(yaml.dump(POLICY), generators=[{"list": {"template": argo(values="a")}}])
    ],
    "has --dry-run=<template>": [application_set(yaml.dump(POLICY) + "cmdOptions:\n  dry-run: {{dry}}")],
    "has suspend: ${PAUSED}": [flux(values=POLICY | {"suspend": "${PAUSED}"})],
    "of a HelmChart that is not in this file": [k3s("HelmChartConfig", valuesContent=yaml.dump(POLICY))],
    "sets dry-run, and not only to false": [POLICY | {"cmdOptions": {"dry-run": 0}}],
    "sets dryRun, which the chart ignores": [POLICY | {"dryRun": True}],
    "sets cmdOption, which the chart ignores": [POLICY | {"cmdOption": {"dry-run": True}}],
    "sets dry-run, but not beside deschedulerPolicy": [{"sub": POLICY} | DRY],
    "which the chart ignores for a Deployment": [POLICY | {"kind": "Deployment", "replicas": 0}],
    "at helm.values, and resettle cannot tell": [{"helm": {"values": POLICY, "valuesFiles": ["a.yaml"]}}],
    "at spec.charts[0].values": [api_object("a.io/v1", "Addon", spec={"charts": [{"values": yaml.dump(POLICY)}]})],
    "HelmRelease descheduler comes without profiles": [flux(values=POLICY), flux(values=DRY)],
    "ConfigMap more comes without profiles": [values_map(POLICY), values_map(DRY, "more")],
    "The values file comes without profiles": [POLICY, {"deschedulerPolicy": {"maxNoOfPodsToEvictTotal": 1}}],
    "HelmRelease descheduler is in dry run, and may be": [config_map(), flux(values=DRY)],
    "Application descheduler cannot be read": [config_map(), argo(values="{{")],
    "CronWorkflow d starts upstream": [config_map(), workload("--dry-run", kind="CronWorkflow")],
    "HelmRelease app starts upstream": [config_map(), flux("app", values={"args": [POLICY_FLAG, "--dry-run"]})],
    "CronJob d is in dry run, and may be": [flux(values=POLICY), workload("--dry-run")],
}


@pytest.mark.parametrize("cause", DOUBTED)
def test_what_may_stop_upstream_makes_a_dry_run_that_says_why(cause):
    policy = read(*DOUBTED[cause])
    [doubt] = [warning for warning in policy.warnings if warning.endswith(AS_DRY_RUN)]
    assert (policy.spec.dry_run, cause in doubt) == (True, True)


def test_a_subchart_that_is_switched_off_is_suspended():
    assert read({"descheduler": POLICY | {"enabled": False}}).spec.suspend


REFUSED = {
    f"HelmRelease descheduler has no profiles, so the chart's own apply, and they vary by version. {RENDER}": [flux()],
    "descheduler.deschedulerPolicy: has no profiles": [{"descheduler": {"deschedulerPolicy": {"strategies": None}}}],
    "The values file has no profiles": [{"kind": "Deployment", "replicas": 1}],
    "from the ConfigMap v. Add that to this file, after a line with ---": [flux(values=DRY, valuesFrom=[FROM_MAP])],
    "from the file a.yaml and the file b.yaml. Add them to this file in that order": [
        argo(valueFiles=["a.yaml", "b.yaml"])
    ],
    "from the file v.yaml. Give that file instead.": [kustomization({"valuesFile": "v.yaml"})],
    "deploys the folder apps/d. Give the file there": [application(source={"path": "apps/d"})],
    "Give an Application that it generates": [application_set("{{- if .on }}\n" + yaml.dump(POLICY) + "{{- end }}")],
    "deschedulerPolicy: holds a template": [application_set("deschedulerPolicy:\n  profiles: {{ .profiles }}")],
    "of a chart that is not upstream's": [flux(values={"files": {"policy.yaml": upstream()}})],
    "Give the output of kustomize build": [{"resources": ["cronjob.yaml"]}],
    "CronJob d reads its policy from the ConfigMap descheduler. Add that": [workload()],
    "kind: Configmap is not a known kind. Did you mean ConfigMap?": [config_map() | {"kind": "Configmap"}, workload()],
    "HelmChartConfig descheduler appears twice": [k3s(values=POLICY), k3s("HelmChartConfig"), k3s("HelmChartConfig")],
    "has no DeschedulerPolicy, only HelmRelease.": [flux("other", values=DRY)],
    "values must be one mapping. Is there a stray --- above?": [argo(values=yaml.dump_all([POLICY, DRY]))],
    "nothing in this file says in which order they apply. Merge them": [flux(values=POLICY), DRY],
    "has more of the chart's values": [POLICY, DRY],
    "p.yaml:1: The values file has no profiles": [{"replicas": 2, "resources": {"requests": {"cpu": "10m"}}}],
    "values file has no profiles, so the chart's own": [{"rebalancer": {"deschedulingInterval": "10m"}}],
    "values file has no profiles, so the chart's own apply": [{"descheduler": None}],
    f"If these are the chart's values, they leave the policy to it. {RENDER}": [{"replicas": 2, "extra": 1}],
    "this is a Chart.yaml, which holds no policy. Give the values.yaml beside it": [CHART_YAML],
    "Give what the plugin renders instead: argocd app manifests NAME": [
        application(source={"path": "d", "plugin": {"env": [{"name": "VALUES", "value": yaml.dump(POLICY)}]}})
    ],
    "Argo CD ignores values beside a valuesObject, even an empty one": [
        argo(valuesObject={}, values=yaml.dump(POLICY))
    ],
    "ApplicationSet addons leaves the chart or its values to its generators. Give an Application": [
        api_object("argoproj.io/v1alpha1", "ApplicationSet", "addons", spec={"generators": [{"a": "descheduler"}]})
    ],
    "HelmRelease tidy has no profiles": [
        flux("tidy", chartRef={"kind": "OCIRepository", "name": "s"}),
        flux_source("OCIRepository", "oci://example.com/charts/descheduler"),
    ],
    "HelmRelease tidy takes its values from the ConfigMap descheduler-values": [
        flux("tidy", valuesFrom=[FROM_MAP | {"name": "descheduler-values"}])
    ],
    "Application descheduler has no profiles": [application(source=UPSTREAM_SOURCE | {"helm": {"releaseName": "d"}})],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_says_what_to_give(cause):
    assert cause in refused(*REFUSED[cause])


def test_several_releases_are_several_policies():
    objects = [flux("a", values=POLICY), flux("b", values=POLICY | DRY), flux("descheduler-c")]
    assert dry_runs(*objects) == {"a": False, "b": True}
    assert "HelmRelease descheduler-c has no profiles" in load_policies(yaml.dump_all(objects), "p.yaml")[0].warnings[1]


def test_a_file_with_a_policy_of_its_own_still_has_that_one_alone():
    assert read(yaml.safe_load(MINIMAL), flux(values=POLICY), argo(values="{{")) == load(MINIMAL)
    policy = read(config_map("rendered"), flux(values=POLICY))
    assert (policy.name, policy.spec.dry_run) == ("rendered", False)
    assert (
        policy.warnings[2]
        == "HelmRelease descheduler is not read, since the file also has a policy. Give it by itself."
    )


SPLIT = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: descheduler}
text: &values |
  kind: CronJob
  deschedulerPolicy:
    profiles:
      - pluginConfig: [{name: RemoveDuplicates}]
        plugins: {balance: {enabled: [RemoveDuplicates]}}
spec:
  source:
    helm:
      values: *values
      parameters:
        - {name: deschedulerPolicy.maxNoOfPodsToEvictTotal, value: "5"}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "start"),
    [
        ("CronJob", "Cron", "p.yaml:5: kind: must be CronJob or Deployment"),
        ("  kind: CronJob", "  kind: a: b", "p.yaml:5: is not valid YAML"),
        ("enabled", "enable", "p.yaml:9: deschedulerPolicy.profiles[0].plugins.balance.enable: unknown field."),
        (
            '"5"',
            "five",
            "p.yaml:15: spec.source.helm.parameters[0]: deschedulerPolicy.maxNoOfPodsToEvictTotal: must be",
        ),
        ("*values", '"a: 1\\nkind: Cron\\ndeschedulerPolicy: {profiles: []}"', "p.yaml:13 (values):2: kind: must be"),
    ],
)
def test_a_mistake_has_the_line_where_it_was_written(right, wrong, start):
    assert load(SPLIT).spec.limits.per_run == 5
    assert refusal(SPLIT.replace(right, wrong)).startswith(start)


def test_a_mistake_in_text_within_text_has_the_file_s_own_line():
    text = "apps:\n  values: |\n    a: 1\n    values: |\n      b: 2\n      deschedulerPolicy: {profiles: 3}\n"
    assert refusal(text) == "p.yaml:6: deschedulerPolicy.profiles: must be a list, not 3."
