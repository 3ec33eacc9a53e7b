"""Live runs in the test's own process, with a place to act at each of their steps."""

from resettle.cli.sources import with_settle_time
from resettle.cluster.client.api import Api
from resettle.execution.hooks import RunHooks
from resettle.execution.runs import plan_cluster, run_policy
from resettle.planning.history import Remembered
from tests.support.offline_plans import Planned, policy_of

# A wait timeout that a test sits out, but in which the real controllers and scheduler must still do their part.
SHORT_WAIT = 6


class Watcher(RunHooks):
    """`when` maps a hook, "planned" or "evicted", to something to do the first time, before the run goes on."""

    def __init__(self, when=None):
        self.when = dict(when or {})
        self.lines = []
        self.events = []
        self.stop = None
        self.memory = Remembered()
        self.most_in_flight = 0

    def stop_reason(self):
        return self.stop

    def remembered(self):
        return self.memory

    def planned(self, plan):
        self._act("planned")

    def evicted(self, eviction):
        self.events.append(("evicted", eviction.move.pod.name))
        in_flight = sum(1 if kind == "evicted" else -1 for kind, _ in self.events)
        self.most_in_flight = max(self.most_in_flight, in_flight)
        self._act("evicted")

    def finished(self, eviction, outcome):
        self.events.append(("finished", eviction.move.pod.name))

    def progress(self, message):
        self.lines.append(message)

    def _act(self, hook):
        if action := self.when.pop(hook, None):
            action()


class Ran(Planned):
    def __init__(self, report, watcher):
        super().__init__(report)
        self.watcher, self.result, self.message = watcher, report.run.result, report.run.message
        self.outcomes = {move.pod: move.outcome.result for move in report.moves}
        self.damage = {each.pod: each.message for each in report.damage}
        self.landed = {move.pod: move.outcome.landed for move in report.moves}


def run(stage, when=None, timeout=20, kubeconfig=None, watcher=None, settle="0s"):
    watcher = watcher or Watcher(when)
    api = Api.connect(kubeconfig or stage.kubeconfig)
    report = run_policy(api, with_settle_time(policy_of(stage.case), settle), hooks=watcher, wait_timeout=timeout)
    assert not watcher.when, f"The run never came to {list(watcher.when)}: {watcher.lines}"
    assert stage.deletions() == 0
    return Ran(report, watcher)


def plan(stage):
    return Planned(plan_cluster(Api.connect(stage.kubeconfig), policy_of(stage.case)))


def taint_case(workloads, nodes=None, **policy):
    nodes = nodes or {"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {}}
    return {"nodes": nodes, "workloads": workloads, "policy": {"strategies": {"nodeTaints": {}}, **policy}}
