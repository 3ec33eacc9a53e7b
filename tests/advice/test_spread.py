import pytest
import yaml

from tests.advice.advice_for import THREE_ZONES, bound, found, mounts, one
from tests.support.objects import HOST, ZONE

TOGETHER = {"at": ["a1", "a2", "a1"]}


def constraints(finding):
    return yaml.safe_load(finding.snippet)["topologySpreadConstraints"]


def test_replicas_share_a_zone():
    finding = one("NoSpread", {"web": TOGETHER})
    assert finding.object == "default/Deployment/web"
    assert finding.message.startswith("Its 3 running replicas are in zone a")
    rule = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {"matchLabels": {"app": "web"}}}
    rule["matchLabelKeys"] = ["pod-template-hash"]
    assert constraints(finding) == [rule | {"topologyKey": ZONE}, rule | {"topologyKey": HOST}]


def test_pasting_the_snippet_ends_the_advice():
    pasted = yaml.safe_load(one("NoSpread", {"web": TOGETHER}).snippet)
    assert found("NoSpread", {"web": TOGETHER | {"spec": pasted}}) == []


def test_replicas_share_a_node_of_a_cluster_with_no_zones():
    nodes = {name: {"labels": {ZONE: None}} for name in ("a1", "a2")}
    finding = one("NoSpread", {"web": {"at": ["a1", "a1"]}}, nodes)
    assert "on node a1" in finding.message
    assert [rule["topologyKey"] for rule in constraints(finding)] == [HOST]


def test_the_snippet_keeps_the_owners_selector_whatever_yaml_would_make_of_it():
    labels = {"app": "web", "canary": "no", "version": "1.10", "tier": "front", "note": "a: [b"}
    selector = {
        "matchLabels": {key: labels[key] for key in ("app", "canary", "version", "note")},
        "matchExpressions": [
            {"key": "legacy", "operator": "DoesNotExist"},
            {"key": "tier", "operator": "In", "values": ["front", "on"]},
        ],
    }
    web = TOGETHER | {"kind": "StatefulSet", "labels": labels, "owner": {"spec": {"selector": selector}}}
    assert constraints(one("NoSpread", {"web": web}))[0]["labelSelector"] == selector


def test_an_unknown_owner_gets_the_labels_that_its_pods_share():
    web = TOGETHER | {"kind": "Cluster", "pod": {"metadata": {"labels": {"role": "replica"}}}}
    web["pods"] = {1: {"metadata": {"labels": {"role": "primary"}}}}
    assert constraints(one("NoSpread", {"web": web}))[0]["labelSelector"] == {"matchLabels": {"app": "web"}}


@pytest.mark.parametrize(
    "web",
    [
        {"at": ["a1", "a1", "b1"]},
        {"at": ["a1"]},
        TOGETHER | {"spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]},
        {"at": ["a1", "a2"], "apart": "host"},
        TOGETHER | {"needs": {"zone": "a"}},
        TOGETHER | {"volume": "zone"},
        TOGETHER | {"kind": "Job"},
        {"at": ["a1", "a2"], "kind": "DaemonSet"},
        {"at": ["a1", "a1"], "spec": mounts("data")},
    ],
    ids=["two zones", "one replica", "a constraint", "anti-affinity", "tied to the zone", "zonal disks", "a Job",
         "a DaemonSet", "one ReadWriteOnce claim"],
)  # fmt: skip
def test_not_no_spread(web):
    assert found("NoSpread", {"web": web}, objects=bound("data", "anywhere", "a1")) == []


def test_no_advice_where_the_other_zones_are_closed_to_the_pod():
    closed = {"taints": ["gpu:NoSchedule"]}
    assert found("NoSpread", {"web": TOGETHER}, THREE_ZONES | {"b1": closed, "c1": closed}) == []


def test_the_schedulers_default_constraints_ask_for_spread():
    rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
    assert found("NoSpread", {"web": TOGETHER}, scheduler={"profiles": [{"defaultConstraints": [rule]}]}) == []


def test_the_labels_that_pods_inherit_from_their_node_are_not_in_the_selector():
    inherited = {"metadata": {"labels": {ZONE: "a", "topology.kubernetes.io/region": "north"}}}
    finding = one("NoSpread", {"web": TOGETHER | {"kind": "CloneSet", "pod": inherited}})
    assert [rule["labelSelector"] for rule in constraints(finding)] == [{"matchLabels": {"app": "web"}}] * 2
