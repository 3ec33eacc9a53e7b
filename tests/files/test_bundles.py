import json

import pytest

from resettle.errors import InputError
from resettle.files.dumps import read_dump
from resettle.report.build import plan_report
from tests.files.clusters import CASE, contents
from tests.files.collectors import (
    as_json,
    as_yaml,
    bare,
    cluster_info_folder,
    must_gather,
    of_kind,
    outcome,
    rancher,
    read_folder,
    troubleshoot,
    typed_list,
)
from tests.support.objects import item, merged
from tests.support.offline_plans import hard_rules
from tests.support.snapshots import NOW, snapshot_of

EXPECTED = contents(snapshot_of(CASE))
PLAN = {"web-0": "b1", "db-0": "PinnedByVolume", "cache-0": "Protected"}
TROUBLESHOOT = troubleshoot()
MUST_GATHER = must_gather()
RANCHER = rancher()
PODS = "cluster-resources/pods/default.json"
BUDGETS = "cluster-resources/pod-disruption-budgets/default.json"
HIDDEN = "***HIDDEN***"
LONGHORN_NODE = item("longhorn.io/v1beta2", "Node", "z", "longhorn-system")
OTHER_FILES = {
    "version.yaml": "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}\n",
    "cluster-resources/custom-resources/nodes.longhorn.io/a.yaml": as_yaml([LONGHORN_NODE]),
    "cluster-resources/custom-resources/nodes.longhorn.io/b.yaml": (
        f"- apiVersion: longhorn.io/v1beta2\n  kind: Node\n  ports:\n    {HIDDEN}: {HIDDEN}\n    {HIDDEN}: 2\n"
    ),
    # These have no objects.
    "analysis.json": '[{"name": "nodes", "severity": "debug"}]',
    "cluster-resources/auth-cani-list/pods.json": '[{"Verbs": ["get"]}]',
    "cluster-resources/groups.json": '[{"name": "apps", "versions": []}]',
    "cluster-resources/resources.json": '[{"kind": "APIResourceList"}, {"name": "pods", "kind": "Pod"}, {"a": 1}]',
    "cluster-resources/events-errors.json": '{"default": "events is forbidden"}',
    "run/pod.json": as_json(bare(of_kind("Pod", "data"))[0]),
    "run/events.json": as_json({"metadata": {}, "items": [{"metadata": {}, "involvedObject": {"kind": "Pod"}}]}),
    "run/pod.log": "started\n",
}


def with_change(path, name, patch):
    given = json.loads(TROUBLESHOOT[path])
    items = [merged(each, patch) if each["metadata"]["name"] == name else each for each in given["items"]]
    return TROUBLESHOOT | {path: as_json(given | {"items": items})}


@pytest.mark.parametrize(
    ("files", "notes"),
    [
        (TROUBLESHOOT, []),
        (troubleshoot(arrays=True), []),
        ({name: text.replace('"kind": "PodList",', "") for name, text in TROUBLESHOOT.items()}, []),
        (MUST_GATHER, ["The files repeat 6 objects. The last copy of each was used."]),
        (
            RANCHER,
            [
                "Skipped 2 files in the folder: 2 with no Kubernetes objects "
                "(bundleGenerationError.log and metadata.yaml)."
            ],
        ),
    ],
    ids=["troubleshoot", "arrays", "lists with no kind", "must-gather", "Rancher"],
)
def test_every_bundle_gives_the_same_cluster(tmp_path, files, notes):
    snapshot = read_folder(tmp_path, files)
    assert (contents(snapshot), snapshot.notes, snapshot.unreadable) == (EXPECTED, notes, {})
    assert outcome(snapshot) == PLAN


def test_what_else_a_bundle_holds_is_skipped_and_counted(tmp_path):
    snapshot = read_folder(tmp_path, TROUBLESHOOT | OTHER_FILES)
    assert contents(snapshot) == EXPECTED
    assert snapshot.notes == [
        "Skipped 8 files in the folder: 7 with no Kubernetes objects "
        "(analysis.json, cluster-resources/auth-cani-list/pods.json and 5 more), and 1 not named as YAML or JSON."
    ]


def test_parts_of_a_bundle_are_read_as_the_whole_is(tmp_path, monkeypatch):
    read_folder(tmp_path, troubleshoot(arrays=True))
    monkeypatch.chdir(tmp_path / "cluster-resources")
    snapshot = read_dump(["nodes.json", "pods"], NOW)
    assert (len(snapshot.nodes), len(snapshot.pods)) == (3, 6)


def test_the_bundle_s_copy_of_an_object_counts_and_not_a_manifest(tmp_path):
    files = TROUBLESHOOT | {"host/manifests/a1.yaml": as_yaml(item("v1", "Node", "a1"))}
    assert contents(read_folder(tmp_path, files)) == EXPECTED


def test_rancher_s_word_for_nothing_is_an_empty_label(tmp_path):
    path = "yamls/cluster/v1/nodes.yaml"
    nodes = RANCHER[path].replace("    labels:\n", "    labels:\n      role: 'null'\n")
    assert read_folder(tmp_path, RANCHER | {path: nodes}).nodes["a1"].metadata.labels["role"] == ""


@pytest.mark.parametrize(
    ("files", "path", "end"),
    [
        (TROUBLESHOOT, PODS, "\n}"),
        (troubleshoot(arrays=True), BUDGETS, "\n]"),
        (cluster_info_folder("yaml"), "default/pods.yaml", "PodList"),
        (MUST_GATHER, "image/namespaces/default/policy/poddisruptionbudgets.yaml", "List"),
        (MUST_GATHER, "image/namespaces/default/pods/web-0/web-0.yaml", "Running"),
        (MUST_GATHER, "image/cluster-scoped-resources/core/nodes/a1.yaml", "Ready"),
        (RANCHER, "yamls/namespaced/default/policy/v1/poddisruptionbudgets.yaml", "List"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_pods_nodes_or_budgets_that_is_cut_off_anywhere_is_refused(tmp_path, files, path, end):
    last = files[path].rindex(end) + 1
    for length in (*range(6), *range(6, 24, 3), *range(24, last, last // 12), last):
        with pytest.raises(InputError, match=rf"{path}.*cut off"):
            read_folder(tmp_path, {path: files[path][:length], "default/replication-controllers.yaml": "[]"})


@pytest.mark.parametrize(
    "content", [bytes(64), "error: forbidden\n", '{"kind": "Status", "status": "Failure"}', "{}"], ids=str
)
def test_something_else_in_place_of_the_budgets_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=BUDGETS):
        read_folder(tmp_path, TROUBLESHOOT | {BUDGETS: content})


@pytest.mark.parametrize(
    "files",
    [
        TROUBLESHOOT | {BUDGETS: None, "cluster-resources/pod-disruption-budgets-errors.json": '{"default": "no"}'},
        TROUBLESHOOT | {BUDGETS: None, "cluster-resources/pod-disruption-budgets-info.json": '{"default": "no"}'},
        RANCHER
        | {
            "yamls/namespaced/default/policy/v1/poddisruptionbudgets.yaml": None,
            "bundleGenerationError.log": "Failed to get /apis/longhorn.io/v1beta2/namespaces/default/nodes: gone\n"
            "Failed to get /apis/policy/v1/namespaces/default/poddisruptionbudgets: no\n",
        },
    ],
    ids=["troubleshoot", "older", "Rancher"],
)
def test_pods_stay_where_the_budgets_could_not_be_collected(tmp_path, files):
    snapshot = read_folder(tmp_path, files)
    assert snapshot.notes[0] == "The poddisruptionbudgets in default could not be collected (no)."
    assert outcome(snapshot) == PLAN | {"web-0": "DisruptionBudget"}
    report = plan_report(snapshot, hard_rules())
    assert "the PodDisruptionBudgets of its namespace could not be collected" in report.blocked[-1].message
    assert not [note for note in report.notes if "only in part" in note]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({BUDGETS: None}, "The dump has no list of the budgets in default, so a live run may move less there."),
        (
            {"cluster-resources/pvs.json": "", "cluster-resources/pvs-errors.json": '["is \\u001b forbidden"]'},
            r"The persistentvolumes could not be collected (is \x1b forbidden).",
        ),
        ({"cluster-resources/pvs.json": ""}, "The persistentvolumes could not be collected (the file has no list)."),
    ],
)
def test_what_a_bundle_lacks_is_noted(tmp_path, change, note):
    assert read_folder(tmp_path, TROUBLESHOOT | change).notes[0] == note


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (TROUBLESHOOT | {"cluster-resources/pods/data.json": None}, "default. It lacks the pods of data."),
        ({name: text for name, text in MUST_GATHER.items() if "/kube-" not in name}, "data and default."),
    ],
    ids=["troubleshoot", "must-gather"],
)
def test_a_bundle_of_some_namespaces_is_partial(tmp_path, files, cause):
    with pytest.raises(InputError, match=f"the dump is partial. It covers only some namespaces, with pods in {cause}"):
        read_folder(tmp_path, files)


def test_a_pod_stays_if_a_selector_is_redacted(tmp_path):
    files = with_change(BUDGETS, "web-0", {"spec": {"selector": {"matchLabels": {"app": HIDDEN}}}})
    snapshot = read_folder(tmp_path, files)
    cause = "spec.selector.matchLabels.app is redacted"
    assert snapshot.unreadable == {("PodDisruptionBudget", "default/web-0"): cause}
    assert outcome(snapshot)["web-0"] == "DisruptionBudget"


def test_redacted_addresses_change_nothing(tmp_path):
    patch = {"metadata": {"labels": {"internal-ip": HIDDEN}}, "status": {"images": [{"names": [f"{HIDDEN}/app"]}]}}
    snapshot = read_folder(tmp_path, with_change("cluster-resources/nodes.json", "b1", patch))
    assert (snapshot.unreadable, outcome(snapshot)) == ({}, PLAN)


def test_nodes_whose_names_are_redacted_are_refused(tmp_path):
    nodes = typed_list("Node", items=[{"metadata": {"name": HIDDEN}}] * 2)
    with pytest.raises(InputError, match="the names of nodes are redacted, so they cannot be told apart"):
        read_folder(tmp_path, TROUBLESHOOT | {"cluster-resources/nodes.json": as_json(nodes)})
