from tests.policy.test_workloads import RENDERED


def test_a_rendered_chart_in_dry_run_evicts_nothing(stage, tmp_path):
    staged = stage({"nodes": {"a1": {}, "a2": {}}, "workloads": {"web": {"at": ["a1", "a1"]}}})
    not_suspended = tmp_path / "not-suspended.yaml"
    not_suspended.write_text(RENDERED.read_text().replace("suspend: true", "suspend: false"))
    for path, words in ((RENDERED, "is suspended and has dryRun on"), (not_suspended, "has dryRun on")):
        done = staged.run("run", "--policy", path)
        assert (done.returncode, staged.writes()) == (0, [])
        assert f"The policy descheduler {words}, so nothing is evicted." in done.stderr

    # The same policy does evict, so it was the CronJob that held it back.
    done = staged.run("run", "--policy", not_suspended, "--evict", "--settle-time", "0s")
    assert (done.returncode, len(staged.evicted())) == (0, 1)
