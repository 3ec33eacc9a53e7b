"""`drain`: chooses the nodes, and plans or carries out their drain."""

import gc
from dataclasses import replace

from resettle.cli.commands.run import run_live
from resettle.cli.sources import Source
from resettle.cluster.changes import ClusterChanges
from resettle.errors import InputError
from resettle.model.nodes import Node
from resettle.planning.drain import nodes_matching, simulate_drain
from resettle.planning.planner import make_plan
from resettle.policy.drain import Drain
from resettle.policy.schema import Policy
from resettle.report.build import drain_report
from resettle.report.value import Report
from resettle.wording import printable, suggestion


def dry_run(source: Source, policy: Policy, drain: Drain, selector: str | None) -> Report:
    # Nearly all that is made lives until the process ends, so collecting would only take time.
    gc.disable()
    policy, snapshot = source.to_plan_on(policy, advice=False)
    drain = _with_nodes(drain, selector, snapshot.nodes)
    simulation = simulate_drain(snapshot, policy.spec, drain, source.history(snapshot))
    return drain_report(policy, drain, simulation, make_plan(simulation))


def carry_out(source: Source, policy: Policy, drain: Drain, selector: str | None) -> Report:
    if source.demo or source.dumps:
        raise InputError("--from and --demo name no cluster to drain, so they need --dry-run.")
    nodes = {node.name: node for node in ClusterChanges(source.api).list_nodes()}
    return run_live(source, policy, _with_nodes(drain, selector, nodes))


def _with_nodes(drain: Drain, selector: str | None, nodes: dict[str, Node]) -> Drain:
    """`kubectl get nodes -o name` prints node/NAME."""
    names = [name.removeprefix("node/").removeprefix("nodes/") for name in drain.nodes]
    for name in names:
        if name not in nodes:
            raise InputError(f"There is no node {printable(name)!r}.{suggestion(name, nodes)}")
    if selector is not None:
        names = nodes_matching(nodes, selector, "--selector")
        if not names:
            raise InputError(f"--selector: no node has the labels {printable(selector)!r}.")
    return replace(drain, nodes=tuple(dict.fromkeys(names)))
