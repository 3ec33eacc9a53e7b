import gzip
import shutil

import pytest

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.dumps import read_dump
from tests.files.clusters import CASE, OBJECTS, contents, listing
from tests.files.collectors import as_json, as_yaml, bare, cluster_info_output, of_kind, read_folder, troubleshoot
from tests.files.test_limits import ALIASES, DEEP, doubling
from tests.support.snapshots import NOW, snapshot_of

CLUSTER = {"cluster.json": as_json(listing(OBJECTS))}
BUDGETS = listing(of_kind("PodDisruptionBudget", "default"))
EMPTY = ("empty.json", "null.json")
NO_OBJECTS = {
    "empty.json": "",
    "null.json": "null",
    "array.json": "[]",
    "errors.json": '[\n\t"pods is forbidden"\n]',
    "settings.json": '{"items": {"kind": 1}}',
    "list.json": '{"items": [1, "two", null]}',
    "cut.json": '{"stats": [1, ',
    "log.jsonl": '{"msg": "synced", "kind": "Pod"}\n{"msg": ',
    "page.json": "<html>404: not found: at all</html>",
    "binary.json": bytes(range(255)),
    "wide.json": b"\0\x01\x02",
    "packed.json": gzip.compress(b"{}"),
    "Chart.yaml": "apiVersion: v2\nname: shop\n",
    "template.yaml": "replicas: {{ .Values.replicas }}\n",
    "text.yaml": "\x1b[32mok\x1b[0m\n",
}
DAMAGED = {
    "cut JSON": (as_json(BUDGETS)[:-9], "ends in the middle"),
    "cut JSON array": (as_json(BUDGETS["items"])[:60], "ends in the middle"),
    "cut in the first key": ('{\n    "apiV', "ends in the middle"),
    "cut YAML": (as_yaml(BUDGETS).partition("kind: List")[0], "has items, but no kind"),
    "cut in the first item": (as_yaml(BUDGETS)[:40], "cut off"),
    "cut after the version": ("apiVersion: v1\n", "an object has no kind"),
    "cut UTF-16": (as_yaml(BUDGETS).encode("utf-16")[:-1], "in the middle of a character"),
    "filled with zeros": (as_json(BUDGETS)[:200].encode() + bytes(99), "is not text"),
    "after a warning": (f"Warning: deprecated\n{as_json(BUDGETS)}", "expected a key and a colon"),
    "after another value": ('{"a": 1}\n' + as_json(BUDGETS), "an object has no kind"),
    "no kinds": (as_json(bare(BUDGETS["items"])), "an object has no kind"),
    "one page": (as_json(BUDGETS | {"metadata": {"continue": "a"}}), "is one page"),
}


@pytest.mark.parametrize("name", NO_OBJECTS)
def test_a_file_with_no_objects_is_skipped_in_a_folder(tmp_path, name):
    snapshot = read_folder(tmp_path, CLUSTER | {name: NO_OBJECTS[name]})
    assert len(snapshot.pods) == 6
    assert snapshot.notes == [f"Skipped 1 file in the folder: 1 with no Kubernetes objects ({name})."]


@pytest.mark.parametrize("name", [name for name in NO_OBJECTS if name not in ("array.json", *EMPTY)])
def test_the_same_file_is_refused_if_it_is_named(tmp_path, name):
    read_folder(tmp_path, CLUSTER | {name: NO_OBJECTS[name]})
    with pytest.raises(InputError, match=name):
        read_dump([tmp_path / "cluster.json", tmp_path / name], NOW)


@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_file_that_is_named_gets_a_note(tmp_path, name):
    read_folder(tmp_path, CLUSTER | {name: NO_OBJECTS[name]})
    (note,) = read_dump([tmp_path / "cluster.json", tmp_path / name], NOW).notes
    assert note.endswith(f"{name} holds no Kubernetes objects. Did the command that wrote it fail?")


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_of_objects_is_refused_whatever_its_name(tmp_path, case):
    content, cause = DAMAGED[case]
    with pytest.raises(InputError, match=rf"more\.json.*{cause}"):
        read_folder(tmp_path, CLUSTER | {"more.json": content})


@pytest.mark.parametrize("name", ["pdbs.json", "Pod_Disruption_Budgets.yaml", "pods/shop.json"])
def test_a_file_that_is_named_for_pods_or_budgets_must_have_them(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read_folder(tmp_path, CLUSTER | {name: "Error from server (Forbidden)\n"})


@pytest.mark.parametrize("write", [as_json, as_yaml])
def test_null_items_and_another_group_s_list_add_nothing(tmp_path, write):
    nodes = [{"kind": "Node", "metadata": {"name": "y"}}, {"metadata": {"name": "z"}}]
    others = {"apiVersion": "longhorn.io/v1", "kind": "NodeList", "metadata": {"continue": "a"}, "items": nodes}
    files = {"cluster.yaml": write(listing([None, *OBJECTS])), "others.yaml": write(others)}
    assert contents(read_folder(tmp_path, files)) == contents(snapshot_of(CASE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [(doubling("[A, A]"), ALIASES), ("a: " + "[" * 5000, DEEP), ('{"a":' * 200_000 + "1" + "}" * 200_000, DEEP)],
    ids=["aliases", "YAML", "JSON"],
)
def test_the_limits_hold_in_a_bundle_and_between_logs(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"other\.yaml.*{cause}"):
        read_folder(tmp_path / "bundle", troubleshoot() | {"other.yaml": text})
    output = cluster_info_output("json" if text.startswith("{") else "yaml")
    with pytest.raises(InputError, match=rf"dump\.json.*{cause}"):
        read_folder(tmp_path / "dump", {"dump.json": output + f"---\n{text}".encode()})


@pytest.mark.parametrize("form", ["gztar", "zip", "tar"])
def test_an_archive_is_to_be_unpacked(tmp_path, form):
    read_folder(tmp_path / "bundle", CLUSTER)
    archive = shutil.make_archive(tmp_path / "packed" / "bundle", form, tmp_path / "bundle")
    with pytest.raises(InputError, match="If it is compressed or an archive, unpack it first"):
        read_dump([archive], NOW)
    with pytest.raises(InputError, match=r"Unpack bundle\.(tar|zip|tar\.gz) first\."):
        read_dump([tmp_path / "packed"], NOW)


def test_the_limit_on_values_holds_for_each_element_of_an_array(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VALUES", 50)
    resources = [{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": f"t{n}"}} for n in range(50)]
    assert len(read_folder(tmp_path, CLUSTER | {"things.yaml": as_yaml(resources)}).pods) == 6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pods-shop.json", bytes(200)),
        ("poddisruptionbudgets.policy.json", "<html>502: bad: gateway</html>"),
        ("shop.json", "Error from server (Timeout): the server was unable to return a response"),
        ("shop.yaml", "metadata: {name: web}\nspec: {minAvailable: 1}\n"),
        ("shop.json", '{"spec": {"minAvailable": 1}, "met'),
    ],
)
def test_what_may_have_been_objects_is_refused(tmp_path, name, content):
    with pytest.raises(InputError, match=name):
        read_folder(tmp_path, CLUSTER | {name: content})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nodes/a1.json", '{"node": {"cpu": 1}}'),
        ("node-info.yaml", "kernel: 6.1\n"),
        ("pdbs.json", '{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403}'),
    ],
)
def test_statistics_and_a_status_are_skipped_and_named(tmp_path, name, content):
    snapshot = read_folder(tmp_path, CLUSTER | {name: content})
    assert snapshot.notes == [f"Skipped 1 file in the folder: 1 with no Kubernetes objects ({name})."]


def test_a_bundle_is_not_refused_for_a_damaged_file_of_another_kind_or_a_dead_link(tmp_path):
    (tmp_path / "latest.json").symlink_to("gone.json")
    kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nport: 1\nport: 2\n"
    snapshot = read_folder(tmp_path, troubleshoot() | {"host/kubelet.yaml": kubelet})
    assert len(snapshot.pods) == 6
    assert snapshot.notes[0].startswith("Skipped 2 files in the folder")


def test_a_dump_of_another_name_is_pointed_to(tmp_path):
    with pytest.raises(InputError, match=r"such as dump\.txt, give its own path"):
        read_folder(tmp_path, {"dump.txt": cluster_info_output()})
