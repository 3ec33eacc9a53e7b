import json

import pytest

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.dumps import read_dump
from tests.files.clusters import CASE, OBJECTS, contents, listing, read
from tests.files.collectors import (
    DUMPED,
    NAMESPACES,
    as_json,
    as_yaml,
    cluster_info_folder,
    cluster_info_output,
    marker,
    outcome,
    read_folder,
    typed_list,
)
from tests.support.objects import item
from tests.support.snapshots import NOW, snapshot_of

WHOLE = contents(snapshot_of(CASE))
EXPECTED = [each for each in WHOLE if each["kind"] in ("Node", *DUMPED)]
STRANGER = item("v1", "Pod", "stranger", "default")
OWN_START = marker("START", "data/db-1")
OWN_END = marker("END", "data/db-1")
LOGS = {
    "empty": b"",
    "JSON": b'{"level": "info"}\n{"cut": \n',
    "YAML": b"---\na: [\n...\n---\n\t%TAG\n",
    "binary": bytes(range(256)) + b"\xf0\x9f",
    "no final line break": b"the end ====",
    "not fetched": b"Request log error: the server rejected our request (get pods db-1)\n",
    "objects": f"{as_json(STRANGER)}---\n{as_yaml(STRANGER)}".encode(),
    "another's start": marker("START") + as_json(STRANGER).encode(),
    "another's end": marker("END", "data/db-0") + as_json(STRANGER).encode(),
    "its own start": OWN_START,
    "its own end": OWN_END + as_json(STRANGER).encode() + b"\0 no line break",
    "a whole dump": cluster_info_output().replace(b"web-0", b"stranger"),
    "the closing line": b"Cluster info dumped to /tmp/state\n",
}
SOME_NAMESPACES = "the dump is partial. It covers only some namespaces, with pods in"
ABSENT = [
    "The dump has no PodDisruptionBudget objects, so the plan knows of no budget, and a live run may move less.",
    "The dump has no PersistentVolumeClaim and PersistentVolume objects, "
    "so a pod whose claim cannot be followed stays.",
    "The dump has no StorageClass and CSINode objects, so binding modes or attach limits were not checked.",
    "The dump has no StatefulSet objects, so their pods' templates and rollouts are unknown.",
    "The dump has no Namespace objects, so namespaces' labels and opt-outs are unknown.",
    "kubectl cluster-info dump leaves out kinds that planning reads. Give the output of this as a second --from: "
    "kubectl get statefulsets,jobs,poddisruptionbudgets,namespaces,resourcequotas,priorityclasses,runtimeclasses,"
    "persistentvolumeclaims,persistentvolumes,storageclasses,csinodes,csidrivers,csistoragecapacities,"
    "volumeattachments -A -o json",
]
both_forms = pytest.mark.parametrize("form", ["json", "yaml"])


@both_forms
@pytest.mark.parametrize("log", LOGS)
def test_whatever_a_log_holds_is_left_out(tmp_path, form, log):
    snapshot = read(tmp_path, cluster_info_output(form, LOGS[log]))
    assert (contents(snapshot), snapshot.notes) == (EXPECTED, ABSENT)


@both_forms
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_as_people_save_it_with_the_closing_line(tmp_path, form, encoding, line_break):
    text = cluster_info_output(form, "größer\0".encode()).decode() + "Cluster info dumped to standard output\n"
    assert contents(read(tmp_path, text.replace("\n", line_break).encode(encoding))) == EXPECTED


@both_forms
def test_a_marker_inside_an_object_is_text(tmp_path, form):
    message = (marker("END", "data/db-0") + marker("START")).decode()
    event = {"metadata": {"name": "failed"}, "message": message}
    if form == "json":
        extra = as_json(listing([event | {"kind": "Event"}]))
    else:
        extra = "---\nkind: Event\nmessage: |\n" + "".join(f"  {line}\n" for line in message.splitlines())
    assert contents(read(tmp_path, cluster_info_output(form) + extra.encode())) == EXPECTED


def test_a_pod_with_a_claim_stays_until_the_other_kinds_are_added(tmp_path):
    assert outcome(read(tmp_path, cluster_info_output()))["db-0"] == "Unpredictable"
    rest = tmp_path / "rest.json"
    rest.write_text(json.dumps(listing([each for each in OBJECTS if each["kind"] not in ("Node", *DUMPED)])))
    snapshot = read_dump([tmp_path / "dump", rest], NOW)
    assert (contents(snapshot), snapshot.notes) == (WHOLE, [])
    assert outcome(snapshot) == {"web-0": "b1", "db-0": "PinnedByVolume", "cache-0": "Protected"}


@both_forms
@pytest.mark.parametrize(
    ("namespaces", "with_pods"),
    [
        (["kube-system", "default"], "default"),
        (["kube-system", "kube-system"], "none"),
        (["data", "default", "kube-system", "kube-public"], "data and default"),
    ],
)
def test_a_dump_of_some_namespaces_is_partial(tmp_path, form, namespaces, with_pods):
    with pytest.raises(InputError, match=rf"{SOME_NAMESPACES} {with_pods}\."):
        read(tmp_path, cluster_info_output(form, namespaces=namespaces))


def test_only_a_namespace_that_is_older_than_the_dump_shows_it_partial(tmp_path):
    def with_namespaces(created):
        found = [item("v1", "Namespace", name) for name in (*NAMESPACES, "other")]
        found[-1]["metadata"]["creationTimestamp"] = created
        return cluster_info_output() + as_json(listing(found)).encode()

    assert "other" in read(tmp_path, with_namespaces(NOW.isoformat())).namespaces
    with pytest.raises(InputError, match=SOME_NAMESPACES):
        read(tmp_path, with_namespaces("2020-01-01T00:00:00Z"))


@both_forms
def test_the_output_directory(tmp_path, form):
    snapshot = read_folder(tmp_path, cluster_info_folder(form))
    assert contents(snapshot) == EXPECTED
    assert snapshot.notes == [*ABSENT, "Skipped 6 files in the folder: 6 not named as YAML or JSON."]


def test_an_output_directory_that_lacks_a_namespace_s_pods_is_partial(tmp_path):
    with pytest.raises(InputError, match=f"{SOME_NAMESPACES} default. It lacks the pods of data."):
        read_folder(tmp_path, cluster_info_folder() | {"data/pods.json": None})


@both_forms
def test_a_dump_that_is_cut_off_is_refused(tmp_path, form):
    output = cluster_info_output(form)
    line = output[: output.index(OWN_START)].count(b"\n") + 1
    with pytest.raises(InputError, match=f"dump:{line}: the logs for container main of pod data/db-1 never end"):
        read(tmp_path, output[: output.index(OWN_END)])
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path, output[: output.rindex(b"nodeName")])
    last_list = output.rindex(b'{\n    "kind"' if form == "json" else b"---\n")
    with pytest.raises(InputError, match="dump: ends before the pods of its last namespace"):
        read(tmp_path, output[:last_list])


def test_a_mistake_after_a_log_is_named_by_its_line(tmp_path):
    output = cluster_info_output(log=b"one\ntwo\nthree")
    line = output.count(b"\n") + 1
    with pytest.raises(InputError, match=f"dump:{line}: JSON is malformed"):
        read(tmp_path, output + b"error: You must be logged in to the server\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Cluster info dumped to state\r\n", r"dump: only says that the dump is in state\. Give that folder\."),
        ({"selfLink": "/api/v1/nodes", "resourceVersion": "1", "Items": []}, "dump:1: is in the internal form"),
    ],
)
def test_other_output_of_the_command_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_the_limit_on_values_is_for_each_item_of_a_list_whose_kind_comes_last(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VALUES", 200)
    pods = [{"metadata": {"name": f"pod-{number}", "namespace": "default"}} for number in range(100)]
    text = f"{as_yaml(typed_list('Node'))}---\n{as_yaml(typed_list('Pod', items=pods))}"
    assert len(read(tmp_path, text).pods) == 100
