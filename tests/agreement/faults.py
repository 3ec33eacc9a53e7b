"""Ways to break the model. If the comparison does not notice one, it proves nothing about that part."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple
from unittest import mock

from msgspec.structs import replace

from resettle.scheduler.scheduler import FILTERS, FIXED_SCORES, RELATIVE_SCORES
from tests.agreement.replay import disagreements
from tests.agreement.summary import COMPARED_FILTERS

# The model is kept from seeing one of these fields, wherever an object of the kind has it.
_FIELDS = {
    "Pod": (
        "initContainers restartPolicy overhead spec.resources example.com/gpu ephemeral-storage hugepages-2Mi "
        "containerStatuses initContainerStatuses allocatedResources conditions phase deletionTimestamp "
        "hostIP protocol tolerations effect nodeSelector matchFields minDomains nodeAffinityPolicy nodeTaintsPolicy "
        "podAffinity podAntiAffinity namespaces namespaceSelector ownerReferences nominatedNodeName priority "
        "ephemeral awsElasticBlockStore gcePersistentDisk iscsi rbd readOnly schedulerName"
    ),
    "Namespace": "labels",
    "Service": "selector",
    "PersistentVolume": "nodeAffinity labels claimRef volumeMode awsElasticBlockStore",
    "PersistentVolumeClaim": "accessModes selector resources volume.kubernetes.io/selected-node",
    "StorageClass": "allowedTopologies annotations",
    "CSIDriver": "storageCapacity",
    "CSIStorageCapacity": "maximumVolumeSize capacity",
    "VolumeAttachment": "nodeName",
    "KubeSchedulerConfiguration": (
        "plugins resources scoringStrategy defaultConstraints hardPodAffinityWeight "
        "ignorePreferredTermsOfExistingPods addedAffinity"
    ),
}


class Fault(NamedTuple):
    name: str
    patch: Callable = nullcontext
    distort: Callable = lambda recording: recording

    def noticed(self, recordings):
        with self.patch():
            return any(disagreements(map(self.distort, recordings)))


def _without(value, field):
    if isinstance(value, dict):
        return {key: _without(each, field) for key, each in value.items() if key != field}
    return [_without(each, field) for each in value] if isinstance(value, list) else value


def _blind(kind, field):
    def hidden(each):
        if each["kind"] != kind:
            return each
        if field.startswith("spec."):
            return each | {"spec": {key: value for key, value in each["spec"].items() if f"spec.{key}" != field}}
        return _without(each, field)

    def distort(recording):
        snapshot = recording.snapshot | {"items": [hidden(each) for each in recording.snapshot["items"]]}
        return replace(recording, snapshot=snapshot, configuration=hidden(recording.configuration))

    return Fault(f"{kind} without {field}", distort=distort)


def _filter_off(name):
    return Fault(f"the filter {name} passes all", lambda: mock.patch.dict(FILTERS, {name: lambda *_: ()}))


def _score_changed(name, how, change):
    table = FIXED_SCORES if name in FIXED_SCORES else RELATIVE_SCORES
    score, weight = table[name]

    def broken(*arguments):
        found = score(*arguments)
        if found is None or change is None:
            return None
        if table is FIXED_SCORES:
            return change(found)
        points = change(found.points())
        found.points = lambda: points
        return found

    return Fault(f"the score {name} is {how}", lambda: mock.patch.dict(table, {name: (broken, weight)}))


SCORES = [*RELATIVE_SCORES, *FIXED_SCORES]
PLUGIN_FAULTS = [
    *map(_filter_off, COMPARED_FILTERS),
    *(_score_changed(name, "off", None) for name in SCORES),
    *(_score_changed(name, "rounded to even", lambda points: points // 2 * 2) for name in SCORES),
]
FIELD_FAULTS = [_blind(kind, field) for kind, fields in _FIELDS.items() for field in fields.split()]
