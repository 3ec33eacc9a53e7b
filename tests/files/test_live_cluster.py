"""The API server, its snapshot and kubectl's dumps of it give one plan."""

import subprocess

from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.files.assembly import dump_command
from resettle.policy.required_kinds import kinds_needed
from resettle.policy.schema import built_in_policy
from resettle.report.build import plan_report
from tests.files.clusters import CASE, SECRET, contents, read, written
from tests.support import binaries
from tests.support.objects import merged


def test_every_source_gives_the_same_plan(stage, plane, tmp_path):
    stage(merged(CASE, {"objects": CASE["objects"][:-1]})).settle()
    policy, kubeconfig = built_in_policy(), plane.kubeconfig()
    live = read_snapshot(Api.connect(kubeconfig, None), kinds_needed(policy.spec))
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
