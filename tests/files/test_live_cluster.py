"""The API server, its snapshot and kubectl's dumps of it give one plan."""

import subprocess

from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.files.dumps import read_dump
from resettle.files.gaps import dump_command
from resettle.report.build import plan_report
from tests.files.clusters import CASE, SECRET, contents, read, written
from tests.support import binaries
from tests.support.objects import merged
from tests.support.offline_plans import hard_rules


def test_every_source_gives_the_same_plan(stage, plane, tmp_path):
    stage(merged(CASE, {"objects": CASE["objects"][:-1]})).settle()
    policy, kubeconfig = hard_rules(), plane.kubeconfig()
    live = read_snapshot(Api.connect(kubeconfig, None), policy.spec.kinds_needed())
    expected = plan_report(live, policy)
    assert [(move.pod, move.to) for move in expected.moves] == [("web-0", "b1")]
    assert {entry.pod: entry.reason for entry in expected.blocked} == {"db-0": "PinnedByVolume", "cache-0": "Protected"}
    assert SECRET not in written(live)

    command = [binaries.tool("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path / 'cache'}"]
    command += dump_command().split()[1:-1]
    dumps = [subprocess.run([*command, form], capture_output=True, check=True).stdout for form in ("json", "yaml")]
    for content in (written(live), *dumps):
        snapshot = read(tmp_path, content, live.taken_at)
        found = plan_report(snapshot, policy)
        assert (found.moves, found.blocked, found.advice) == (expected.moves, expected.blocked, expected.advice)
        assert (contents(snapshot), snapshot.unreadable) == (contents(live), {})


def test_cluster_info_dump_and_the_kinds_that_it_leaves_out_give_the_same_cluster(stage, plane, tmp_path):
    stage(merged(CASE, {"objects": CASE["objects"][:-1]})).settle()
    kubeconfig = plane.kubeconfig()
    live = read_snapshot(Api.connect(kubeconfig, None), hard_rules().spec.kinds_needed())

    def kubectl(*arguments):
        command = [binaries.tool("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path / 'cache'}"]
        return subprocess.run([*command, *arguments], capture_output=True, check=True).stdout

    some = read(tmp_path, kubectl("cluster-info", "dump"), allow_partial=True)
    assert sorted(some.pods) == ["default/cache-0", "default/cache-1", "default/web-0", "default/web-1"]
    assert some.notes[0].startswith("The dump is partial. It covers only some namespaces, with pods in default.")

    rest = tmp_path / "rest.json"
    rest.write_bytes(kubectl(*some.notes[-1].partition("--from: kubectl ")[2].split()))
    output = tmp_path / "output.txt"
    output.write_bytes(kubectl("cluster-info", "dump", "-A", "-o", "yaml"))
    assert b"==== END logs for container main of pod data/db-0 ====" in output.read_bytes()
    kubectl("cluster-info", "dump", "-A", f"--output-directory={tmp_path / 'folder'}")
    for dump in (output, tmp_path / "folder"):
        snapshot = read_dump([dump, rest], live.taken_at)
        assert (contents(snapshot), snapshot.unreadable) == (contents(live), {})
        assert not [note for note in snapshot.notes if "namespaces" in note]
