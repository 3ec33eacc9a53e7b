"""Live runs in the test's own process, with a place to act at each of their steps."""

from resettle.cli.sources import with_times
from resettle.cluster.client.api import Api
from resettle.moves.home import find_home
from resettle.runs.leases import RunLease, new_identity
from resettle.runs.policies import plan_cluster, run_policy
from resettle.runs.session import Caller, Stop
from tests.support.offline_plans import Planned, policy_of

# A wait timeout that a test sits out, but in which the real controllers and scheduler must still do their part.
SHORT_WAIT = 6


class Watcher(Caller):
    """`when` maps "evicted", or words that the run says, to something to do the first time, before the run goes on."""

    def __init__(self, when=None):
        self.when = dict(when or {})
        self.lines = []
        self.events = []
        self.reason_to_stop = None
        self.leaves = False
        self.most_in_flight = 0

    def stop(self, *, ask_server=False):
        return self.reason_to_stop and Stop("Stopped", self.reason_to_stop, leaves=self.leaves)

    def say(self, message, level=None):
        self.lines.append(message)
        for words in [each for each in self.when if each != "evicted" and each in message]:
            self.when.pop(words)()

    def observe(self, before, after):
        if after.status.evicted and not before.status.evicted:
            self.events.append(("evicted", after.spec.pod))
            in_flight = sum(1 if kind == "evicted" else -1 for kind, _ in self.events)
            self.most_in_flight = max(self.most_in_flight, in_flight)
            self.when.pop("evicted", lambda: None)()
        if after.status.evicted and before.is_open and not after.is_open:
            self.events.append(("finished", after.spec.pod))


class Ran(Planned):
    def __init__(self, report, watcher):
        super().__init__(report)
        self.watcher, self.result, self.message = watcher, report.run.result, report.run.message
        self.outcomes = {move.pod: move.outcome.result for move in report.moves}
        self.damage = {each.pod: each.message for each in report.damage}
        self.landed = {move.pod: move.outcome.landed for move in report.moves}


def run(stage, when=None, timeout=20, kubeconfig=None, watcher=None, settle="0s"):
    watcher = watcher or Watcher(when)
    home = find_home(Api.connect(kubeconfig or stage.kubeconfig), None)
    policy = with_times(policy_of(stage.case), f"{timeout}s", settle)
    name = new_identity()
    report, _ = run_policy(home, policy, name, RunLease(home.api, home.namespace, name), watcher)
    assert not watcher.when, f"The run never came to {list(watcher.when)}: {watcher.lines}"
    assert stage.deletions() == 0
    return Ran(report, watcher)


def plan(stage):
    return Planned(plan_cluster(find_home(Api.connect(stage.kubeconfig), None), policy_of(stage.case), "", Caller()))


def taint_case(workloads, nodes=None, **policy):
    nodes = nodes or {"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {}}
    return {"nodes": nodes, "workloads": workloads, "policy": {"strategies": {"nodeTaints": {}}, **policy}}
