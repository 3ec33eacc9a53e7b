import io
import json
from datetime import timedelta
from pathlib import Path

import pytest

from resettle.errors import InputError
from resettle.files.dumps import read_dump
from resettle.files.snapshots import write_snapshot
from resettle.files.yaml_output import to_yaml
from resettle.model.usage import QueryResult
from tests.files.clusters import CASE, OBJECTS, SECRET, read, written
from tests.support.objects import merged
from tests.support.snapshots import NOW, snapshot_of

STORED = Path(__file__).parent / "stored" / "snapshot-v1.json"
LATER = NOW + timedelta(days=400)


def full_snapshot():
    snapshot = snapshot_of(merged(CASE, {"nodes": {"b1": {"taints": ["a:NoFuture"]}}}))
    snapshot.version, snapshot.patch, snapshot.notes = (1, 32), 3, ["Real use is unknown."]
    snapshot.queries = {"load": QueryResult({"a1": 0.5}), "other": QueryResult(problem="No answer.")}
    return snapshot


@pytest.mark.parametrize("resave", [str, lambda text: to_yaml([json.loads(text)])], ids=["as written", "as YAML"])
def test_a_snapshot_is_read_back_whole_with_its_own_time(tmp_path, resave):
    snapshot = full_snapshot()
    again = read(tmp_path, resave(written(snapshot)), LATER)
    assert written(again) == written(snapshot)
    assert (again.taken_at, again.version, again.kinds) == (NOW, (1, 32), snapshot.kinds)
    assert list(again.unreadable) == [("Node", "b1")]
    assert all(pod.shape.schedules_like(snapshot.pods[key].shape) for key, pod in again.pods.items())


def test_it_holds_no_environment_command_or_other_annotation():
    text = written(snapshot_of(CASE))
    assert SECRET in json.dumps(OBJECTS)
    assert SECRET not in text
    assert '"resettle.dev/evict":"false"' in text


def test_it_can_be_written_as_bytes():
    stream = io.BytesIO()
    write_snapshot(full_snapshot(), stream)
    assert stream.getvalue().decode() == written(full_snapshot())


def test_a_snapshot_of_the_first_release_opens():
    snapshot = read_dump([STORED], LATER)
    assert (snapshot.taken_at, snapshot.version, snapshot.notes) == (NOW, (1, 32), ["Real use is unknown."])
    assert snapshot.queries["load"].loads == {"a1": 0.5}
    assert list(snapshot.unreadable) == [("Node", "b1")]
    assert {key: pod.node for key, pod in snapshot.pods.items()} == {
        "data/db-0": "a1",
        "data/db-1": "b1",
        "default/cache-0": "a1",
        "default/cache-1": "b1",
        "default/web-0": "a1",
        "default/web-1": "a2",
    }
    web, db = snapshot.pods["default/web-0"], snapshot.pods["data/db-0"]
    assert (web.ready, web.age(NOW), web.shape.requests) == (True, 86400, {"cpu": 100, "memory": 64 * 2**20})
    assert [str(taint) for taint in snapshot.nodes["a1"].spec.taints] == ["retiring:NoSchedule"]
    assert snapshot.volumes[snapshot.claims[db.claims[0]].spec.volume_name].on_a_node_disk
    assert snapshot.budgets["default/web-0"].status.disruptions_allowed == 1


def test_fields_and_kinds_of_a_later_release_are_ignored(tmp_path):
    given = json.loads(STORED.read_text())
    given |= {"more": 1, "kinds": [*given["kinds"], "Gadget"], "items": [*given["items"], {"kind": "Gadget"}]}
    assert written(read(tmp_path, given)) == written(read_dump([STORED], NOW))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("resettle.dev/v1", "resettle.dev/v2"), "of version resettle.dev/v2.*upgrade"),
        (lambda text: text.replace("takenAt", "when"), "the snapshot is damaged.*takenAt"),
        (lambda text: text[: text.rindex(",\n")], "cut off"),
        (lambda text: text + text, "a second snapshot"),
    ],
)
def test_a_bad_snapshot_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, change(STORED.read_text()))
