import json
import textwrap

import pytest
import yaml

from tests.policy.texts import UPSTREAM, load, refusal, spec_of, upstream

PROTECT = {"minPodAge": "0s", "allowOwnerKinds": ["*"], "localStorage": "Any", "onlyReplica": False}
LOAD = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
EXPECTED = """
dryRun: false
allowDowntime: true
surge: {enabled: false}
gracePeriodSeconds: 60
limits: {perRun: 9, perNode: 2, perNamespace: 0}
prometheus: {url: "http://prometheus.example:9090", tokenSecret: {namespace: monitoring, name: reader}}
scope:
  nodes: {matchExpressions: [{key: frozen, operator: DoesNotExist}, {key: pool, operator: In, values: [old, new]}]}
profiles:
  - name: placement
    scope:
      namespaces: {matchExpressions: [{key: team, operator: Exists}]}
      pods: {matchLabels: {movable: "y"}}
      destinations: {matchExpressions: [{key: pool, operator: In, values: [new]}]}
    protect:
      minPodAge: 1h30m0s
      allowOwnerKinds: ["*"]
      priorityThreshold: {className: important}
      localStorage: None
      storageClasses: [fast]
      resourceClaims: true
      withoutBudget: true
      minReplicas: 3
      onlyReplica: false
    strategies:
      topologySpread:
        {hard: false, soft: true, scope: {namespaces: {include: [shop]}, pods: {matchLabels: {tier: web}}}}
      nodeAffinity: {required: false, preferred: true}
      podAffinity: {}
      podAntiAffinity: {}
      nodeTaints: {preferNoSchedule: true, include: [retiring, pool=old]}
      duplicates: {excludeOwnerKinds: [StatefulSet], scope: {namespaces: {exclude: [kube-system]}}}
      overloadedNodes:
        scope: {namespaces: {exclude: [db]}}
        low: {MetricResource: 10}
        high: {MetricResource: 5.5}
        deviation: true
        minUnderusedNodes: 3
        perNode: 1
        source: Prometheus
        query: node_load
  - name: cleaning
    protect:
      {minPodAge: 0s, allowOwnerKinds: ["*"], localStorage: Any, claims: true,
       onlyReplica: false, failedBarePods: false}
    strategies:
      underusedNodes: {low: {cpu: 20}, onlyPodsRequesting: true}
      podLifetime:
        maxAge: 90m
        states: [Pending]
        conditions: [{reason: PodCompleted, status: "True", minAge: 61s}]
        exitCodes: [137]
        ownerKinds: [Job]
        initContainers: true
        ephemeralContainers: true
      restarts: {threshold: 7, states: [CrashLoopBackOff], initContainers: true}
      failedPods: {minAge: 0s, reasons: [Evicted], exitCodes: [1], excludeOwnerKinds: [Job], initContainers: true}
"""


def with_plugins(points, configured=("RemoveDuplicates", "RemoveFailedPods")):
    given = json.loads(upstream({name: {} for name in configured}))
    given["profiles"][0]["plugins"] = points
    return json.dumps(given)


def config_map(text):
    header = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tidy}\ndata:\n  other: x\n  policy.yaml: |\n"
    return header + textwrap.indent(text, "    ")


def helm(**values):
    return yaml.dump({"deschedulerPolicy": {"profiles": json.loads(upstream())["profiles"]}} | values)


def test_every_plugin_and_argument_is_carried_over():
    assert spec_of(UPSTREAM.read_text()) == yaml.safe_load(EXPECTED)


def test_a_plain_file_evicts_under_upstream_s_defaults():
    text = upstream({"RemovePodsViolatingTopologySpreadConstraint": {}, "RemoveFailedPods": {}})
    assert spec_of(text) == {
        "dryRun": False,
        "allowDowntime": True,
        "surge": {"enabled": False},
        "strategies": {"topologySpread": {}, "failedPods": {}},
        "protect": PROTECT,
    }
    assert load(text).spec.strategies.failed_pods.min_age == "1h"
    assert len(load(text).warnings) == 1


@pytest.mark.parametrize(
    ("flag", "list_name", "protection", "change"),
    [
        ("evictLocalStoragePods", "defaultDisabled", "PodsWithLocalStorage", {"localStorage": "None"}),
        ("evictDaemonSetPods", "defaultDisabled", "DaemonSetPods", {"allowOwnerKinds": ["*", "DaemonSet"]}),
        ("evictSystemCriticalPods", "defaultDisabled", "SystemCriticalPods", {"systemCritical": False}),
        ("evictFailedBarePods", "defaultDisabled", "FailedBarePods", {"failedBarePods": False}),
        ("ignorePvcPods", "extraEnabled", "PodsWithPVC", {"claims": True}),
        ("ignorePodsWithoutPDB", "extraEnabled", "PodsWithoutPDB", {"withoutBudget": True}),
    ],
)
def test_both_spellings_of_a_protection_change_it_alone(flag, list_name, protection, change):
    for evictor in ({flag: True}, {"podProtections": {list_name: [protection]}}):
        assert spec_of(upstream(evictor=evictor))["protect"] == PROTECT | change


def test_a_priority_threshold_of_zero_counts_unless_critical_pods_may_go():
    threshold = {"priorityThreshold": {"value": 0}}
    assert spec_of(upstream(evictor=threshold))["protect"] == PROTECT | threshold
    assert load(upstream(evictor=threshold | {"evictSystemCriticalPods": True})).spec.protect.priority_threshold is None


@pytest.mark.parametrize(
    ("metrics", "top"),
    [
        ({"source": "KubernetesMetrics"}, {"metricsProviders": [{"source": "KubernetesMetrics"}]}),
        ({"metricsServer": True}, {"metricsCollector": {"enabled": True}}),
    ],
)
def test_real_use_from_the_metrics_server(metrics, top):
    spec = load(upstream({"LowNodeUtilization": LOAD | {"metricsUtilization": metrics}}, **top)).spec
    assert spec.strategies.overloaded_nodes.source == "MetricsServer"


def test_what_upstream_would_not_run_is_off():
    text = upstream({"RemoveDuplicates": {}, "RemovePodsViolatingNodeTaints": {"includedTaints": []}})
    assert spec_of(text)["strategies"] == {"duplicates": {}}
    assert spec_of(with_plugins({"balance": {"enabled": ["RemoveDuplicates"]}}))["strategies"] == {"duplicates": {}}


def test_a_grace_period_of_zero_is_not_honoured():
    assert load(upstream(gracePeriodSeconds=0)).spec.grace_period_seconds is None


BOTH = {"balance": {"enabled": ["RemoveDuplicates"]}, "deschedule": {"enabled": ["RemoveFailedPods"]}}
CLASSES = {"config": {"PodsWithPVC": {"protectedStorageClasses": [{"name": "fast"}]}}}
QUERY = {"source": "Prometheus", "prometheus": {"query": "load"}}
QUERIED = {"thresholds": {"MetricResource": 1}, "targetThresholds": {"MetricResource": 2}, "metricsUtilization": QUERY}
SERVER = {"source": "Prometheus", "prometheus": {"url": "http://prometheus.example"}}
WARNED = {
    "nodeFit is off": upstream(evictor={"nodeFit": False}),
    "nodeSelector limits where": upstream(evictor={"nodeSelector": "a=b"}),
    "prefer-no-eviction always stays": upstream(evictor={"noEvictionPolicy": "Preferred"}),
    "protectedStorageClasses has no effect": upstream(evictor={"podProtections": CLASSES}),
    "set spec.autoscaler.enabled: true": upstream(
        {"RemovePodsViolatingTopologySpreadConstraint": {"topologyBalanceNodeFit": False}}
    ),
    "age alone removes no finished pod": upstream({"PodLifeTime": {"maxPodLifeTimeSeconds": 60}}),
    "cordons": upstream({"RemovePodsViolatingNodeTaints": {}}),
    "include is empty": upstream({"RemoveDuplicates": {"namespaces": {"include": []}}}),
    "a scheduler that packs": upstream({"HighNodeUtilization": {"thresholds": {"cpu": 20}}}),
    "gracePeriodSeconds: 0 is not honoured": upstream(gracePeriodSeconds=0),
    "evictionFailureEventNotification": upstream(evictionFailureEventNotification=True),
    "strategies: is left from the retired format": upstream(strategies={"RemoveDuplicates": {"enabled": False}}),
    "evictLocalStoragePods: has no effect here": upstream(evictLocalStoragePods=True),
    "no plugin reads Prometheus": upstream(metricsProviders=[SERVER]),
    "no token is sent": upstream({"LowNodeUtilization": QUERIED}, metricsProviders=[SERVER]),
    "RemoveFailedPods: is configured but not enabled": with_plugins({"balance": BOTH["balance"]}),
    "cannot be disabled": with_plugins(BOTH | {"filter": {"disabled": ["DefaultEvictor"]}}),
    "plugins.sort.enabled": with_plugins(BOTH | {"sort": {"enabled": ["DefaultEvictor"]}}),
    "not used: image and cmdOptions.v": helm(image={"tag": "a"}, cmdOptions={"v": 3}),
    "cron has no step of 7m": helm(kind="Deployment", deschedulingInterval="7m"),
}


@pytest.mark.parametrize("warning", WARNED)
def test_a_setting_that_works_differently_gets_its_warning(warning):
    _, only = load(WARNED[warning]).warnings
    assert warning in only


REFUSED = {
    "descheduler/v1alpha1, with its map of strategies, is retired": (
        "apiVersion: descheduler/v1alpha1\nkind: DeschedulerPolicy\nstrategies: {RemoveDuplicates: {enabled: true}}"
    ),
    "deschedulerPolicy: descheduler/v1alpha1": "deschedulerPolicy: {strategies: {RemoveDuplicates: {enabled: true}}}",
    "ignorePvcPods: upstream ignores this here, so it protects no pod": upstream(ignorePvcPods=True),
    "Move it to each plugin's args": upstream(namespaces={"exclude": ["db"]}),
    "labelSelector.tier: unknown field": upstream(evictor={"labelSelector": {"tier": None}}),
    "namespaces.shop: unknown field": upstream({"RemoveDuplicates": {"namespaces": {"shop": None}}}),
    "podProtections.PodsWithPVC: unknown field": upstream(evictor={"podProtections": {"PodsWithPVC": {}}}),
    "KubevirtMigrationAware is OpenShift's own plugin": with_plugins(
        {"filter": {"enabled": ["KubevirtMigrationAware"]}}
    ),
    "oc -n openshift-kube-descheduler-operator get configmap/cluster deployment/descheduler -o yaml": (
        "apiVersion: operator.openshift.io/v1\nkind: KubeDescheduler\nspec: {profiles: [AffinityAndTaints]}"
    ),
    "Did you mean RemoveDuplicates?": upstream({"RemoveDuplicate": {}}),
    "args.ignorePVCPods: unknown field. Did you mean ignorePvcPods?": upstream(evictor={"ignorePVCPods": True}),
    "Did you mean maxNoOfPodsToEvictTotal?": upstream(maxNoOfPodToEvictTotal=1),
    "cannot be mixed": upstream(evictor={"ignorePvcPods": True, "podProtections": {"extraEnabled": ["PodsWithPVC"]}}),
    "Did you mean PodsWithPVC?": upstream(evictor={"podProtections": {"extraEnabled": ["PodsWithPvc"]}}),
    "set either value or name": upstream(evictor={"priorityThreshold": {"value": 1, "name": "a"}}),
    "matchLabels.tier: has no value": upstream(evictor={"labelSelector": {"matchLabels": {"tier": None}}}),
    "cannot compare with > or <": upstream(nodeSelector="size>4"),
    "is not a label selector": upstream(nodeSelector="a=b c"),
    "set either include or exclude": upstream(
        {"RemoveDuplicates": {"namespaces": {"include": ["a"], "exclude": ["b"]}}}
    ),
    "is not a taint's key": upstream({"RemovePodsViolatingNodeTaints": {"excludedTaints": ["gpu:NoSchedule"]}}),
    "excluding Deployment excludes no pod": upstream({"RemoveDuplicates": {"excludeOwnerKinds": ["Deployment"]}}),
    "nodeAffinityType: is required": upstream({"RemovePodsViolatingNodeAffinity": {}}),
    "thresholds is above targetThresholds for cpu": upstream(
        {"LowNodeUtilization": LOAD | {"thresholds": {"cpu": 60}}}
    ),
    "takes only exclude": upstream({"LowNodeUtilization": LOAD | {"evictableNamespaces": {"include": ["a"]}}}),
    "needs an entry with source: Prometheus": upstream({"LowNodeUtilization": QUERIED}),
    "at least one of maxPodLifeTimeSeconds": upstream({"PodLifeTime": {}}),
    "belongs under plugins.balance": with_plugins({"deschedule": {"enabled": ["RemoveDuplicates"]}}),
    "RemoveFailedPods needs an entry in pluginConfig": with_plugins(BOTH, ["RemoveDuplicates"]),
    "no plugin can act": with_plugins({"balance": {"enabled": ["RemoveDuplicates"], "disabled": ["RemoveDuplicates"]}}),
    "has no profiles, so the chart's own apply": "deschedulerPolicy: {maxNoOfPodsToEvictTotal: 1}",
    "belongs under deschedulerPolicy": helm(maxNoOfPodsToEvictTotal=1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_mistake_is_refused(cause):
    assert cause in refusal(REFUSED[cause])


@pytest.mark.parametrize("blank", [None, {}, [], "", {"RemoveDuplicates": None}])
def test_a_blank_leftover_key_means_nothing(blank):
    given = json.loads(upstream({"RemoveDuplicates": {"params": blank}}, strategies=blank, ignorePvcPods=blank))
    given["profiles"][0]["strategies"] = blank
    given["profiles"][0]["plugins"]["evict"] = blank
    assert load(json.dumps(given)) == load(upstream())


@pytest.mark.parametrize("empty", [{}, [], ""])
def test_an_empty_known_key_means_nothing(empty):
    evictor = {"minPodAge": empty, "nodeSelector": empty, "evictLocalStoragePods": empty}
    text = upstream({"RemoveDuplicates": empty}, evictor, nodeSelector=empty, metricsProviders=empty)
    assert load(text) == load(upstream())


def test_an_empty_key_never_widens():
    protections = {"podProtections": {"extraEnabled": {}, "config": []}, "labelSelector": {"matchLabels": {"a": ""}}}
    assert spec_of(upstream(evictor=protections))["scope"] == {"pods": {"matchLabels": {"a": ""}}}
    assert "maxNoOfPodsToEvictTotal: must be a whole number" in refusal(upstream(maxNoOfPodsToEvictTotal=""))
    assert "namespaces: must be a mapping" in refusal(upstream({"RemoveDuplicates": {"namespaces": ""}}))
    assert "no plugin can act" in refusal(upstream({"RemovePodsViolatingNodeTaints": {"includedTaints": []}}))
    assert "must be a list" in refusal(upstream({"RemovePodsViolatingNodeTaints": {"includedTaints": {}}}))


def test_a_policy_under_any_key_of_a_config_map_means_the_same():
    text = config_map(UPSTREAM.read_text())
    assert load(text.replace("policy.yaml", "policy.cfg")) == load(text)


@pytest.mark.parametrize(
    ("spec", "dry_run"), [("{}", True), ("{mode: Predictive}", True), ("{mode: Automatic}", False)]
)
def test_openshift_s_mode_counts_for_the_policy_beside_it(spec, dry_run):
    operator = f"---\napiVersion: operator.openshift.io/v1\nkind: KubeDescheduler\nspec: {spec}"
    assert load(config_map(UPSTREAM.read_text()) + operator).spec.dry_run == dry_run


def test_a_policy_in_its_config_map_means_the_same():
    text = UPSTREAM.read_text()
    exported = json.dumps(yaml.safe_load(config_map(text)))
    assert load(config_map(text)).spec == load(exported).spec == load(text).spec
    assert load(exported).name == "tidy"


def test_a_mistake_in_a_config_map_has_the_file_s_own_line():
    text = config_map(UPSTREAM.read_text().replace("minReplicas", "minReplica"))
    line = text[: text.index("minReplica")].count("\n") + 1
    assert refusal(text).startswith(f"p.yaml:{line}: profiles[0].pluginConfig[0].args.minReplica: unknown field.")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, {"schedule": "*/2 * * * *"}),
        ({"schedule": "@daily", "timeZone": "Asia/Tokyo"}, {"schedule": "@daily", "timeZone": "Asia/Tokyo"}),
        ({"kind": "Deployment", "deschedulingInterval": "2h"}, {"schedule": "0 */2 * * *"}),
        ({"kind": "Deployment", "cmdOptions": {"dry-run": True}}, {"schedule": "*/5 * * * *", "dryRun": True}),
        (
            {"suspend": True, "cmdOptions": {"dry-run": None}},
            {"schedule": "*/2 * * * *", "dryRun": True, "suspend": True},
        ),
    ],
)
def test_helm_values_bring_their_schedule_and_dry_run(values, expected):
    assert spec_of(helm(**values)) == spec_of(upstream()) | expected
