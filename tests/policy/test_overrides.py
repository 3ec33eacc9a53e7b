"""--set changes one field of a policy, and refuses what could widen it by mistake."""

import re

import pytest

from resettle.errors import InputError
from resettle.policy.overrides import missed_profiles, with_overrides
from resettle.policy.presets import preset, preset_names
from resettle.policy.schema import PolicySpec

SPEC = preset("zone-came-back").spec
TAINTS = {"nodeTaints": {}}


def field(spec, path):
    value = spec.model_dump(by_alias=True)
    for step in path:
        value = value[step]
    return value


@pytest.mark.parametrize(
    ("assignment", "path", "value"),
    [
        ("protect.minPodAge=0s", ["protect", "minPodAge"], "0s"),
        ("spec.limits.perRun=3", ["limits", "perRun"], 3),
        ("limits.perRun=null", ["limits", "perRun"], None),
        ("limits.maxUnreadyNodes=20%", ["limits", "maxUnreadyNodes"], "20%"),
        ("surge.allowZeroBudgets=true", ["surge", "allowZeroBudgets"], True),
        ("protect.localStorage=None", ["protect", "localStorage"], "None"),
        ("schedule=*/5 1,2 * * *", ["schedule"], "*/5 1,2 * * *"),
        ("protect.allowOwnerKinds=*", ["protect", "allowOwnerKinds"], ["*"]),
        ("scope.namespaces.exclude=a, b", ["scope", "namespaces", "exclude"], ["a", "b"]),
        ("scope.namespaces.exclude=[]", ["scope", "namespaces", "exclude"], []),
        (
            "scope.nodes.matchLabels.kubernetes.io/os=1.10",
            ["scope", "nodes", "matchLabels"],
            {"kubernetes.io/os": "1.10"},
        ),
        ("strategies.nodeTaints.include=a=b,c", ["strategies", "nodeTaints", "include"], ["a=b", "c"]),
        ("strategies.duplicates={}", ["strategies", "duplicates", "startsMoves"], True),
        ("strategies.replicaSpread=null", ["strategies", "replicaSpread"], None),
        ("strategies.nodeTaints.include=null", ["strategies", "nodeTaints"], None),
        ("windows=[{schedule: 0 1 * * *, duration: 4h}]", ["windows", 0, "duration"], "4h"),
    ],
)
def test_a_value_is_read_by_the_type_of_its_field(assignment, path, value):
    assert field(with_overrides(SPEC, [assignment]), path) == value


@pytest.mark.parametrize("name", preset_names())
def test_the_rest_of_a_preset_stays_as_it_is(name):
    spec = preset(name).spec
    assert with_overrides(spec, ["settleTime=9s", "settleTime=1s"]) == spec.model_copy(update={"settle_time": "1s"})


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("limits.perRun", "write PATH=VALUE"),
        ("limits.perRun=", "write PATH=VALUE"),
        ("limits.perRun=~", "this is not one YAML value"),
        ("limits.perRun=1\nperNode: 2", "this is not one YAML value"),
        ("limit.perRun=1", "there is no field limit. Did you mean limits?"),
        ("dryRun.x=1", "the field before x is a single value"),
        ("limits.perRun=many", 'limits.perRun: must be a whole number, not the text "many"'),
        ("protect.minPodAge=5", "protect.minPodAge"),
        ("protect.allowOwnerKinds=Job,limits.perRun=1", "give each field its own --set"),
        ("scope.namespaces.include=[]", "is empty"),
        ("scope={namespaces: {exclud: [a]}}", "Did you mean exclude?"),
        ("strategies=null", "no strategy is on"),
        ("profiles.batch.protect.claims=true", "profiles has no entry batch"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(assignment, words):
    with pytest.raises(InputError, match=re.escape(words)):
        with_overrides(SPEC, [assignment])


def test_a_profile_keeps_the_policys_protections_when_it_gets_its_own():
    spec = PolicySpec.model_validate({"protect": {"claims": True}, "profiles": [{"name": "a", "strategies": TAINTS}]})
    changed = with_overrides(spec, ["profiles.a.protect.minPodAge=1h"])
    assert (changed.profiles[0].protect.claims, changed.profiles[0].protect.min_pod_age) == (True, "1h")
    assert changed.protect == spec.protect


def test_a_protection_that_a_profile_would_ignore_is_pointed_out():
    profiles = [{"name": "own", "strategies": TAINTS, "protect": {}}]
    (warning,) = missed_profiles(
        PolicySpec.model_validate({"strategies": TAINTS, "profiles": profiles}), ["protect.claims=true"]
    )
    assert "profiles.own.protect" in warning
    with pytest.raises(InputError, match="does not reach the profile own"):
        missed_profiles(PolicySpec.model_validate({"profiles": profiles}), ["protect.claims=true"])


@pytest.mark.parametrize("assignment", ["strategies.nodeTaints=null", "strategies.nodeTaints.include=retiring"])
def test_a_strategy_of_a_profile_is_changed_only_through_that_profile(assignment):
    spec = PolicySpec.model_validate({"profiles": [{"name": "v1.2", "strategies": TAINTS | {"duplicates": {}}}]})
    with pytest.raises(InputError, match=re.escape("Use profiles.v1.2.strategies.nodeTaints")):
        missed_profiles(spec, [assignment])
    changed = with_overrides(spec, [f"profiles.v1.2.{assignment}"])
    assert changed.profiles[0].strategies.node_taints != spec.profiles[0].strategies.node_taints
    assert changed.strategies.enabled() == {}
