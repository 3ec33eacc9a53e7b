import json

import pytest
import yaml

from resettle.errors import InputError
from resettle.policy.scheduler import SchedulerProfile
from resettle.policy.scheduler_config import load_scheduler_config
from tests.policy.texts import SCHEDULER

PACKER = """
schedulerName: packer
percentageOfNodesToScore: 100
weights:
  {taintToleration: 1, nodeAffinity: 7, nodeResourcesFit: 5, nodeResourcesBalancedAllocation: 0, imageLocality: 0}
scoringStrategy:
  type: RequestedToCapacityRatio
  resources: {cpu: 3, memory: 1}
  shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]
balancedResources: [cpu]
defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]
hardPodAffinityWeight: 9
nodeSelector: {pool: [batch]}
"""


def read(top=None, **profile):
    given = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [profile],
    }
    scheduler, warnings = load_scheduler_config(json.dumps(given | (top or {})).encode(), "s.yaml")
    return scheduler.profiles[0], "\n".join(warnings)


@pytest.mark.parametrize("wrapped", [False, True])
def test_profiles_weights_and_arguments_are_carried_over(wrapped):
    text = SCHEDULER.read_text()
    text = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "data": {"config.yaml": text}}) if wrapped else text
    scheduler, warnings = load_scheduler_config(text.encode(), "s.yaml")
    expected = [{"percentageOfNodesToScore": 50}, yaml.safe_load(PACKER)]
    assert (scheduler.profiles, warnings) == ([SchedulerProfile.model_validate(each) for each in expected], [])


def test_no_profile_is_the_default_scheduler():
    assert read({"profiles": None}) == (SchedulerProfile(), "")


def test_a_star_turns_off_every_score_but_those_enabled():
    profile, _ = read(plugins={"score": {"disabled": [{"name": "*"}], "enabled": [{"name": "NodeResourcesFit"}]}})
    assert {name: weight for name, weight in profile.weights if weight} == {"node_resources_fit": 1}


def test_an_empty_list_of_default_constraints_turns_spreading_off():
    profile, _ = read(pluginConfig=[{"name": "PodTopologySpread", "args": {"defaultingType": "List"}}])
    assert profile.default_constraints == []


@pytest.mark.parametrize(
    ("given", "known", "warning"),
    [
        ({"plugins": {"score": {"enabled": [{"name": "Trimaran"}]}}}, False, "Trimaran cannot be modelled"),
        ({"plugins": {"permit": {"enabled": [{"name": "Gang"}]}}}, True, "Gang cannot be modelled"),
        ({"top": {"extenders": [{"urlPrefix": "x", "prioritizeVerb": "rank"}]}}, False, "an extender"),
        ({"plugins": {"filter": {"disabled": [{"name": "NodePorts"}]}}}, True, "the filter NodePorts is off"),
        ({"pluginConfig": [{"name": "NodeResourcesFit", "args": {"ignoredResources": ["a/b"]}}]}, True, "ignored"),
    ],
)
def test_what_cannot_be_modelled_is_told(given, known, warning):
    profile, warnings = read(**given)
    assert profile.scores_known == known
    assert warning in warnings


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("scoringStrategy", "scoringStategy", r"s\.yaml:19: .*Did you mean scoringStrategy\?"),
        ("operator: In", "operator: NotIn", "a required addedAffinity can be modelled only as"),
        ("defaultingType: List", "defaultingType: System", "needs defaultingType: List"),
        ("schedulerName: packer", "schedulerName: default-scheduler", "the same schedulerName"),
        ("k8s.io/v1", "k8s.io/v1beta3", r"apiVersion: v1beta3 is not supported, .* Change it to kubescheduler\S+/v1\."),
        ("kind: Kube", "kind: ", "has no KubeSchedulerConfiguration"),
    ],
)
def test_a_mistake_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        load_scheduler_config(SCHEDULER.read_text().replace(old, new).encode(), "s.yaml")


def test_the_plugins_and_extension_points_of_1_37_change_nothing():
    names = ("NodeDeclaredFeatures", "GangScheduling", "TopologyPlacementGenerator", "DeferredPodScheduling")
    plugins = {
        "multiPoint": {"enabled": [{"name": name} for name in names]},
        "placementGenerate": {"disabled": [{"name": "*"}]},
        "placementScore": {"enabled": [{"name": "PodGroupPodsCount", "weight": 3}]},
        "podGroupPostFilter": {"enabled": [{"name": "DefaultPreemption"}]},
    }
    config = [{"name": "DynamicResources", "args": {"bindingTimeout": "10m"}}]
    assert read(plugins=plugins, pluginConfig=config) == (SchedulerProfile(), "")


def test_the_shape_and_weight_of_volume_binding():
    shape = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    config = [{"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 600, "shape": shape}}]
    profile, warnings = read(
        plugins={"score": {"enabled": [{"name": "VolumeBinding", "weight": 4}]}}, pluginConfig=config
    )
    assert profile == SchedulerProfile.model_validate({"storageCapacityShape": shape, "weights": {"volumeBinding": 4}})
    assert warnings == ""

    with pytest.raises(InputError, match="must rise from point to point"):
        read(pluginConfig=[{"name": "VolumeBinding", "args": {"shape": shape[::-1]}}])
