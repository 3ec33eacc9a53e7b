"""A dump that shows itself partial is refused, and a whole one is not, even if the cluster was changing."""

import json

import pytest

from resettle.errors import InputError
from tests.cli.test_offline import resettle
from tests.files.clusters import listing, read
from tests.support.objects import item, merged
from tests.support.snapshots import NOW, objects_of

REAL = {"status": {"nodeInfo": {"kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://2.1.4"}}}
WORKLOADS = {
    "web": {"at": ["a1", "a2", "b1"], "namespace": "shop"},
    "api": {"at": ["a1", "a2"], "namespace": "billing"},
    "dns": {"at": ["b1"], "namespace": "kube-system"},
}


def cluster(node=REAL, **workloads):
    objects = objects_of({"nodes": {"a1": {}, "a2": {}, "b1": {}}, "workloads": WORKLOADS | workloads})
    return patched(objects, ["Node"], node)


def patched(objects, kinds, patch):
    return [merged(each, patch) if each["kind"] in kinds else each for each in objects]


def in_namespaces(objects, *names):
    return [each for each in objects if each["kind"] == "Node" or each["metadata"].get("namespace") in names]


def without(objects, kind, *prefixes):
    return [each for each in objects if each["kind"] != kind or not each["metadata"]["name"].startswith(prefixes)]


def notes_on_extent(folder, objects):
    return [note for note in read(folder, listing(objects)).notes if "emptier" in note]


NO_SYSTEM_PODS = "Its nodes are real, but it has no pod of kube-system."
NO_API_PODS = "It has no pod of Deployment billing/api, whose status counts 2 pods."
SERVICE = item("v1", "Service", "web", "shop")
PARTIAL = {
    "one namespace": (in_namespaces(cluster(), "shop"), NO_SYSTEM_PODS),
    "two namespaces": (in_namespaces(cluster(), "shop", "billing"), NO_SYSTEM_PODS),
    "kube-system is known": (cluster(dns={"at": ["b1"], "namespace": "shop"}), NO_SYSTEM_PODS),
    "one of OpenShift's": (
        in_namespaces(cluster(dns={"at": ["a1"], "namespace": "openshift-dns"}), "openshift-dns"),
        NO_SYSTEM_PODS,
    ),
    "Services": (
        [*in_namespaces(cluster({}), "shop"), SERVICE],
        "It has Services, but not default/kubernetes, which every cluster has.",
    ),
    "a workload's pods": (without(cluster(), "Pod", "api"), NO_API_PODS),
    "a small namespace": (without(cluster(web={"at": ["a1"] * 300}), "Pod", "api"), NO_API_PODS),
    "an only replica": (
        without(cluster(job={"at": ["a1"], "namespace": "shop"}), "Pod", "job"),
        "It has no pod of Deployment shop/job, whose status counts 1 pod.",
    ),
    "other namespaces are known": (
        [*in_namespaces(cluster({}), "shop"), item("v1", "Namespace", "billing")],
        "It has objects of only one namespace, and none of billing.",
    ),
    "the pods of one node": (
        [
            each
            for each in cluster(api={"at": ["b1", "a1"]})
            if each["kind"] != "Pod" or each["spec"]["nodeName"] == "b1"
        ],
        "It lacks 3 pods that the status of Deployment default/api and Deployment shop/web counts.",
    ),
    "with no ReplicaSets": (without(without(cluster(), "Pod", "api"), "ReplicaSet", ""), NO_API_PODS),
    "with no Deployments": (without(without(cluster(), "Pod", "api"), "Deployment", ""), NO_API_PODS),
    "one node": (without(cluster(), "Node", "a"), "It lacks most of the nodes that its pods run on: a1 and a2."),
}


@pytest.mark.parametrize("case", PARTIAL)
def test_a_partial_dump_is_refused_with_its_sign(tmp_path, case):
    objects, sign = PARTIAL[case]
    with pytest.raises(InputError) as raised:
        read(tmp_path, listing(objects))

    assert str(raised.value).startswith(f"{tmp_path}/dump: the dump is partial. {sign} Nodes may look emptier")
    assert str(raised.value).endswith("or pass --allow-partial-dump.")


def with_api_changing(patch):
    """The pods were listed before or after the change, and so api has none."""
    objects = without(cluster(), "Pod", "api")
    return [merged(each, patch) if each["metadata"].get("namespace") == "billing" else each for each in objects]


def without_system_pods(node):
    return in_namespaces(cluster(node), "shop", "billing")


NEW_REVISION = next(each for each in cluster() if each["kind"] == "ReplicaSet")
NEXT = {"metadata": {"name": "web-next"}, "status": {"replicas": 1}}
WHOLE = {
    "at rest": [*cluster(), SERVICE, item("v1", "Service", "kubernetes", "default")],
    "no ReplicaSets": without(cluster(), "ReplicaSet", ""),
    "created": with_api_changing({"metadata": {"creationTimestamp": NOW.isoformat()}}),
    "deleted": with_api_changing({"metadata": {"deletionTimestamp": NOW.isoformat()}}),
    "edited": with_api_changing({"metadata": {"generation": 2}}),
    "scaled to zero": with_api_changing({"spec": {"replicas": 0}}),
    "scaled from zero": with_api_changing({"status": {"conditions": [{"type": "Available", "status": "False"}]}}),
    "rollout": [*without(cluster(), "Deployment", ""), merged(NEW_REVISION, NEXT)],
    "a Job started": [*cluster(), item("batch/v1", "Job", "backup", "shop", status={"active": 5})],
    "a node deleted": without(cluster(), "Node", "a1"),
    "no kubelets": without_system_pods({}),
    "simulated kubelets": without_system_pods({"status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}}}),
    "EKS Auto Mode": without_system_pods(REAL | {"metadata": {"labels": {"eks.amazonaws.com/compute-type": "auto"}}}),
    "OpenShift": cluster(
        dns={"at": ["a1"], "namespace": "openshift-dns"}, router={"at": ["a1"], "namespace": "openshift-ingress"}
    ),
}


@pytest.mark.parametrize("case", WHOLE)
def test_a_whole_dump_is_read_with_no_note_on_its_extent(tmp_path, case):
    assert notes_on_extent(tmp_path, WHOLE[case]) == []


@pytest.mark.parametrize(
    ("objects", "start"),
    [
        (in_namespaces(cluster({}), "shop"), "The dump has objects of only one namespace, shop."),
        (
            without(cluster(web={"at": ["a1"] * 300, "namespace": "billing"}), "Pod", "api"),
            "The dump has no pod of Deployment billing/api,",
        ),
    ],
    ids=["one namespace", "a small share"],
)
def test_a_dump_that_may_be_partial_gets_a_note(tmp_path, objects, start):
    assert [note[: len(start)] for note in notes_on_extent(tmp_path, objects)] == [start]


def test_with_the_option_a_drain_and_a_snapshot_say_that_the_dump_is_partial(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps(listing(PARTIAL["one namespace"][0])))
    note = (
        f"The dump is partial. {NO_SYSTEM_PODS} Nodes may look emptier than they are, so a pod may not fit where the "
        "plan puts it, and a drain may stall on pods that the dump lacks."
    )

    refused = resettle("plan", "--from", dump, "--drain", "a1")
    drain = resettle("plan", "--from", dump, "--drain", "a1", "--allow-partial-dump", "-o", "json")
    saved = resettle("snapshot", "--from", dump, "--allow-partial-dump")
    explained = resettle("explain", "shop/web-0", "--from", dump, "--allow-partial-dump", "-o", "json")

    assert (refused.returncode, refused.stdout) == (2, "")
    assert json.loads(drain.stdout)["notes"][0] == note
    assert json.loads(explained.stdout)["notes"][0] == note
    assert read(tmp_path, saved.stdout).notes[0] == note
