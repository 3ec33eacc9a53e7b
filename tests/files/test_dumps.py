import codecs
import io
import json
from itertools import groupby

import pytest

from resettle.errors import InputError
from resettle.files.dumps import read_dump
from resettle.files.yaml_output import to_yaml
from tests.files.clusters import CASE, OBJECTS, contents, listing, read
from tests.support.objects import item, merged
from tests.support.snapshots import NOW, snapshot_of

EXPECTED = contents(snapshot_of(CASE))
JSON = json.dumps(listing(OBJECTS), indent=4, ensure_ascii=False)
YAML = to_yaml([listing(OBJECTS)])
TYPED_LISTS = [
    {
        "apiVersion": version,
        "kind": f"{kind}List",
        "items": [merged(o, {"kind": None, "apiVersion": None}) for o in some],
    }
    for (version, kind), some in groupby(OBJECTS, lambda each: (each["apiVersion"], each["kind"]))
]
SAVED = {
    "JSON": JSON,
    "YAML": YAML,
    "JSON from PowerShell": JSON.replace("\n", "\r\n").encode("utf-16"),
    "YAML from PowerShell": YAML.replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": codecs.BOM_UTF8 + JSON.encode(),
    "UTF-16 with no mark": JSON.encode("utf-16-le"),
    "UTF-16 with two marks": f"\ufeff{JSON}".encode("utf-16"),
    "UTF-32 with no mark": YAML.encode("utf-32-be"),
    "Windows-1252": JSON.encode("cp1252", "replace"),
    "joined, with a mark each": b"".join(f"{json.dumps(each)}\n".encode("utf-8-sig") for each in OBJECTS),
    "documents": f"---\n# A comment.\n---\n{to_yaml(OBJECTS)}---\n",
    "JSON documents": "\n---\n".join(map(json.dumps, [listing(OBJECTS[:9]), listing(OBJECTS[9:])])),
    "JSON documents with no line breaks": "--- []--- " + "---".join(map(json.dumps, OBJECTS)),
    "dashes in a string": JSON.replace("größer", r'[a] --- [b] --- {\"c\" ---\n--- {", "other": "---'),
    "JSON after a comment": f"# From the first cluster.\n{JSON}",
    "appended JSON": json.dumps(listing(OBJECTS[:9]), indent=2) + json.dumps(listing(OBJECTS[9:])),
    "JSON lines": "".join(json.dumps(each) + "\n" for each in OBJECTS),
    "array": json.dumps(OBJECTS),
    "the API's own lists": "\n".join(map(json.dumps, TYPED_LISTS)),
    "the API's own lists as YAML": to_yaml(TYPED_LISTS),
    "lists in a List": json.dumps(listing(TYPED_LISTS)),
    "reversed": json.dumps(listing(OBJECTS[::-1])),
}


def without(*kinds):
    return listing([each for each in OBJECTS if each["kind"] not in kinds])


def changed(kind, name, patch):
    return listing([merged(o, patch) if (o["kind"], o["metadata"]["name"]) == (kind, name) else o for o in OBJECTS])


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_cluster(tmp_path, form):
    snapshot = read(tmp_path, SAVED[form])
    assert contents(snapshot) == EXPECTED
    assert (snapshot.notes, snapshot.unreadable, snapshot.taken_at) == ([], {}, NOW)


def test_a_folder_and_standard_input_together(tmp_path, monkeypatch):
    (tmp_path / "größer").mkdir()
    (tmp_path / ".git").mkdir()
    (tmp_path / "größer" / "one.YML").write_text(to_yaml(OBJECTS[:9]))
    (tmp_path / "two.json").write_text(json.dumps(listing(OBJECTS[9:20])))
    (tmp_path / "none.yaml").write_text("")
    (tmp_path / "logs.txt").write_text("{ not a dump")
    (tmp_path / ".git" / "hidden.json").write_text("{ not a dump")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(to_yaml(OBJECTS[20:]).encode())))
    assert contents(read_dump([tmp_path, "-"], NOW)) == EXPECTED


@pytest.mark.parametrize(
    ("kinds", "note"),
    [
        (["PodDisruptionBudget"], "The dump has no PodDisruptionBudget objects, so the plan knows of no budget"),
        (
            ["PersistentVolume"],
            "The dump has no PersistentVolume objects, so a pod whose claim cannot be followed stays",
        ),
        (["Deployment", "StatefulSet"], "The dump has no Deployment and StatefulSet objects, so"),
        (["Namespace"], "The dump has no Namespace objects, so namespaces' labels and opt-outs are unknown"),
    ],
)
def test_an_absent_kind_that_matters_is_noted(tmp_path, kinds, note):
    snapshot = read(tmp_path, without(*kinds))
    assert [text[: len(note)] for text in snapshot.notes] == [note]
    assert not snapshot.kinds & set(kinds)


def test_an_empty_list_of_a_kind_says_that_there_are_none(tmp_path):
    empty = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": None}
    snapshot = read(tmp_path, json.dumps(without("PodDisruptionBudget")) + json.dumps(empty))
    assert "PodDisruptionBudget" in snapshot.kinds
    assert snapshot.notes == []


@pytest.mark.parametrize("write", [json.dumps, lambda value: to_yaml([value])], ids=["json", "yaml"])
class TestBothFormats:
    def test_another_group_s_kind_of_the_same_name_is_left_out(self, tmp_path, write):
        assert contents(read(tmp_path, write(listing([*OBJECTS, item("storage.example/v1", "Node", "z")])))) == EXPECTED

    def test_the_version_is_the_newest_kubelet_s(self, tmp_path, write):
        given = changed("Node", "a1", {"status": {"nodeInfo": {"kubeletVersion": "v1.31.4-eks-aeac579"}}})
        assert read(tmp_path, write(given)).version == (1, 31)

    def test_an_object_that_cannot_be_understood_is_reported_and_still_counts(self, tmp_path, write):
        given = changed("Pod", "web-0", {"spec": {"tolerations": [{"operator": "Matches"}]}})
        snapshot = read(tmp_path, write(given))
        assert list(snapshot.unreadable) == [("Pod", "default/web-0")]
        assert (snapshot.pods["default/web-0"].node, snapshot.pods["default/web-0"].shape.requests["cpu"]) == (
            "a1",
            100,
        )

    @pytest.mark.parametrize(
        ("given", "cause"),
        [
            (item("v1", "Namespace", "a/b"), "the Namespace a/b has the name 'a/b', but no name may hold '/'"),
            (item("v1", "Node", "a/b"), "the Node a/b has the name 'a/b'"),
            (item("v1", "Pod", "web", "a/b"), "the Pod web has the namespace 'a/b', but no namespace may hold '/'"),
            (item("v1", "Pod", "web-0 (replacement)", "default"), "but no name may hold ' '"),
            (item("apps/v1", "Deployment", "a/b", "default"), "the Deployment a/b has the name 'a/b'"),
        ],
    )
    def test_a_name_that_would_break_a_key_is_refused(self, tmp_path, write, given, cause):
        with pytest.raises(InputError, match=rf"dump:\d+: .*{cause}"):
            read(tmp_path, write(listing([given, *OBJECTS[:2]])))

    def test_the_last_copy_of_a_repeated_object_is_used(self, tmp_path, write):
        snapshot = read(tmp_path, write(listing([*OBJECTS, item("v1", "Node", "a1")])))
        assert snapshot.nodes["a1"].spec.taints == ()
        assert snapshot.notes == ["The files repeat 1 object. The last copy of each was used."]


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_list_that_is_cut_off_is_refused(tmp_path, text):
    for end in range(40, len(text) - 60, len(text) // 40):
        with pytest.raises(InputError, match="cut off"):
            read(tmp_path, text[:end])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "dump: no nodes or pods found. Make a dump with: kubectl get pods,nodes,"),
        (without("Node"), "dump: no nodes found."),
        ("NAME   READY\nweb-0  1/1\n", "dump:1: expected a Kubernetes object"),
        ('{"kind": "List",\n"items": [,]}', "dump:2: JSON is malformed"),
        ('{"kind": "A"}\n---\n{"kind": "B"}\n{"kind":\n,}', "dump:5: JSON is malformed"),
        ('{"kind":\n"A"}\n---\n{"kind": "B"}\n\n{"kind": "Pod"}', "dump:6: a Pod has no metadata.name."),
        (listing([{"kind": "Pod"}]), r"dump:1: items\[0\]: a Pod has no metadata.name."),
        ("kind: List\nitems:\n- kind: Pod\n  metadata: {}\n", "dump:3: a Pod has no metadata.name."),
        ("kind: Pod\nmetadata: {name: a, namespace: no}", "dump:1: the namespace of the Pod a is not text"),
        (listing(OBJECTS) | {"metadata": {"continue": "abc"}}, "is one page of a longer list"),
        (YAML + YAML, "the key apiVersion appears twice. Is a line with --- missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_dump_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_folder_with_no_dump_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no \.yaml, \.yml or \.json file"):
        read_dump([tmp_path], NOW)
