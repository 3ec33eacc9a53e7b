"""The commands and their options. Each imports its work only when it runs, so that --help is quick."""

from typing import Annotated

import typer
from typer import Argument, Option

from resettle.cli import options
from resettle.cli.options import DetailsFormat, Format, LogFormat

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"resettle {version('resettle')}")
        raise typer.Exit


@app.callback()
def _resettle(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Evicts a misplaced pod only when its replacement will run somewhere better, and says why the others stay."""


@app.command()
def plan(
    ctx: typer.Context,
    policy: options.OptionalPolicyFile = None,
    preset: options.Preset = None,
    dumps: options.Dumps = None,
    allow_partial_dump: options.AllowPartialDump = False,
    demo: options.Demo = False,
    drain: Annotated[
        list[str] | None,
        Option("--drain", metavar="NODE|SELECTOR", help="What if kubectl drained these nodes? Can be repeated."),
    ] = None,
    surge: options.Surge = None,
    steer: options.Steer = False,
    allow_downtime: options.AllowDowntime = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
    overrides: options.Overrides = None,
    namespaces: options.Namespaces = None,
    output: options.Output = Format.terminal,
    fail_on: options.FailOn = None,
    name: options.PolicyName = None,
    scheduler_config: options.SchedulerConfig = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Report what would move and what would stay. Changes nothing."""
    from resettle.cli import results, sources
    from resettle.cli.commands.plan import plan

    source = sources.Source(dumps or [], demo, kubeconfig, context, operator_namespace, allow_partial_dump)
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data, overrides=overrides or ())
    chosen = source.policy(policy, preset, name, scheduler_config, namespaces or [], switches)
    if drain and (surge or steer):
        raise typer.BadParameter(
            "it predicts kubectl drain, which only evicts, so it goes with neither --surge nor --steer. "
            "See: resettle drain --dry-run",
            param_hint="--drain",
        )
    planned = plan(source, chosen, drain or [], narrowed=bool(namespaces))
    results.show(planned, output, fail_on or [], results.invocation_of(ctx, chosen))


@app.command()
def run(
    ctx: typer.Context,
    policy: options.PolicyFile = None,
    preset: options.Preset = None,
    evict: Annotated[bool, Option("--evict", help="Evict although the policy has dryRun on, as presets do.")] = False,
    surge: options.Surge = None,
    steer: options.Steer = False,
    allow_downtime: options.AllowDowntime = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
    wait_timeout: options.WaitTimeout = None,
    settle_time: options.SettleTime = None,
    overrides: options.Overrides = None,
    namespaces: options.Namespaces = None,
    output: options.Output = Format.terminal,
    fail_on: options.FailOn = None,
    name: options.PolicyName = None,
    scheduler_config: options.SchedulerConfig = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Carry a policy out once. Evicts pods, unless it has dryRun on."""
    from resettle.cli import results, sources
    from resettle.cli.commands.run import run

    if policy is None and preset is None:
        raise typer.BadParameter("give one of them.", param_hint="--policy or --preset")
    source = sources.Source([], False, kubeconfig, context, operator_namespace)
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data, evict, overrides or ())
    chosen = source.policy(policy, preset, name, scheduler_config, namespaces or [], switches)
    done = run(source, sources.with_times(chosen, wait_timeout, settle_time))
    results.show(done, output, fail_on or [], results.invocation_of(ctx, chosen))


@app.command(cls=options.KubectlFlags)
def drain(
    ctx: typer.Context,
    nodes: Annotated[list[str] | None, Argument(metavar="NODE", help="They are drained in this order.")] = None,
    selector: Annotated[
        str | None, Option("--selector", "-l", metavar="SELECTOR", help="The nodes' labels, in place of their names.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    skip_blocked: Annotated[
        bool, Option("--skip-blocked", help="Move the other pods although some cannot leave.")
    ] = False,
    allow_downtime: Annotated[
        bool, Option("--allow-downtime", help="Also evict a workload's last Ready pod if it cannot surge.")
    ] = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
    leave_hostpath_data: Annotated[
        bool, Option("--leave-hostpath-data", help="Also move pods that have a hostPath volume.")
    ] = False,
    ignore_opt_outs: Annotated[
        bool, Option("--ignore-opt-outs", help="Also move pods that opt out of eviction by an annotation.")
    ] = False,
    ignore_pause: Annotated[bool, Option("--ignore-pause", help="Drain although resettle is paused.")] = False,
    force: Annotated[
        bool, Option("--force", help="Also evict pods with no owner, an unknown one, or a Job that may fail.")
    ] = False,
    allow_unpredictable: Annotated[
        bool, Option("--allow-unpredictable", help="Also move pods whose landing cannot be predicted.")
    ] = False,
    wait_for_autoscaler: Annotated[
        bool, Option("--wait-for-autoscaler", help="Also move pods that fit nowhere, for an autoscaler to add nodes.")
    ] = False,
    timeout: Annotated[str, Option(metavar="DURATION", help="When to give up. With 0, only when nothing moves.")] = "0",
    wait_timeout: options.WaitTimeout = None,
    settle_time: options.SettleTime = None,
    surge: options.Surge = None,
    pod_selector: Annotated[str, Option(metavar="SELECTOR", help="Only pods with these labels.")] = "",
    grace_period: Annotated[int, Option(metavar="SECONDS", help="In place of the pods' own, unless negative.")] = -1,
    skip_wait_for_delete_timeout: Annotated[
        int, Option(min=0, metavar="SECONDS", help="Stop waiting for a pod this long after its grace period.")
    ] = 0,
    ignore_daemonsets: Annotated[bool, Option("--ignore-daemonsets", help="Their pods always stay.")] = False,
    disable_eviction: Annotated[bool, Option("--disable-eviction", hidden=True)] = False,
    chunk_size: Annotated[int, Option(hidden=True)] = 0,
    dumps: options.Dumps = None,
    demo: options.Demo = False,
    output: options.Output = Format.terminal,
    scheduler_config: options.SchedulerConfig = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Empty nodes with no downtime. Changes nothing unless every pod can leave."""
    from resettle.cli import results, sources
    from resettle.cli.commands import drain as command
    from resettle.cli.inputs import with_scheduler_config
    from resettle.planning.drain import selector_given
    from resettle.policy.drain import Drain, Flag, drain_policy

    if bool(nodes) == (selector is not None):
        raise typer.BadParameter("give one of them.", param_hint="NODE or --selector")
    if disable_eviction or grace_period == 0:
        option = "--disable-eviction" if disable_eviction else "--grace-period=0"
        raise typer.BadParameter("resettle only evicts pods, and never deletes one by force.", param_hint=option)
    given = {
        Flag.ALLOW_DOWNTIME: allow_downtime,
        Flag.ALLOW_UNPREDICTABLE: allow_unpredictable,
        Flag.DELETE_EMPTYDIR_DATA: delete_emptydir_data,
        Flag.FORCE: force,
        Flag.IGNORE_OPT_OUTS: ignore_opt_outs,
        Flag.IGNORE_PAUSE: ignore_pause,
        Flag.LEAVE_HOSTPATH_DATA: leave_hostpath_data,
        Flag.WAIT_FOR_AUTOSCALER: wait_for_autoscaler,
    }
    asked = Drain(
        nodes=tuple(nodes or ()),
        flags=frozenset(flag for flag, is_given in given.items() if is_given),
        pods=selector_given(pod_selector, "--pod-selector"),
        skips_blocked=skip_blocked,
        timeout=sources.duration("--timeout", timeout, may_be_zero=True) or None,
        skip_wait_after=skip_wait_for_delete_timeout or None,
    )
    policy = drain_policy(asked.flags, surge, grace_period if grace_period > 0 else None)
    policy = sources.with_times(with_scheduler_config(policy, scheduler_config), wait_timeout, settle_time)
    source = sources.Source(dumps or [], demo, kubeconfig, context, operator_namespace)
    work = command.dry_run if dry_run else command.carry_out
    results.show(work(source, policy, asked, selector), output, [], results.invocation_of(ctx, policy))


@app.command()
def pause(
    length: Annotated[str | None, Option("--for", metavar="DURATION", help="How long, such as 2h or 3d.")] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why. Reports and the policies' status show it.")] = None,
    end: Annotated[bool, Option("--end", help="End the pause now.")] = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Keep every policy and every run from moving pods. With no option, say whether resettle is paused."""
    from resettle.cli import sources
    from resettle.cli.commands.pause import pause

    pause(sources.Source([], False, kubeconfig, context, operator_namespace), length, reason, end)


@app.command()
def resume(
    target: Annotated[str, Argument(metavar="NAMESPACE[/NAME]", help="A namespace, or one workload in it.")],
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """End back-offs and holds, so that the next run may move these pods again."""
    from resettle.cli import sources
    from resettle.cli.commands.resume import resume

    resume(sources.Source([], False, kubeconfig, context, operator_namespace), target)


@app.command()
def undo(
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Put back the pods that a surge has left detached, and remove the steering taints."""
    from resettle.cli import sources
    from resettle.cli.commands.run import undo

    undo(sources.Source([], False, kubeconfig, context, operator_namespace))


@app.command()
def explain(
    target: Annotated[str, Argument(metavar="NAMESPACE/NAME", help="A pod or a workload.")],
    policy: options.OptionalPolicyFile = None,
    preset: options.Preset = None,
    dumps: options.Dumps = None,
    allow_partial_dump: options.AllowPartialDump = False,
    demo: options.Demo = False,
    surge: options.Surge = None,
    steer: options.Steer = False,
    allow_downtime: options.AllowDowntime = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
    overrides: options.Overrides = None,
    namespace: options.Namespace = None,
    output: options.DetailsOutput = DetailsFormat.terminal,
    name: options.PolicyName = None,
    scheduler_config: options.SchedulerConfig = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Show why a pod, or the pods of a workload, would move or stay, node by node."""
    from resettle.cli import sources
    from resettle.cli.commands.explain import explain

    source = sources.Source(dumps or [], demo, kubeconfig, context, operator_namespace, allow_partial_dump)
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data, overrides=overrides or ())
    chosen = source.policy(policy, preset, name, scheduler_config, [], switches)
    explain(source, chosen, target, namespace, output)


@app.command()
def history(
    target: Annotated[
        str | None,
        Argument(
            metavar="[NAMESPACE[/NAME]]",
            help="A namespace, a workload or a pod, present or gone. The context's namespace, unless set.",
        ),
    ] = None,
    namespace: options.Namespace = None,
    output: options.DetailsOutput = DetailsFormat.terminal,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    operator_namespace: options.OperatorNamespace = None,
) -> None:
    """Show what was moved and why, and why pods stay. Needs only the role view in that namespace."""
    from resettle.cli import sources
    from resettle.cli.commands.history import history

    history(sources.Source([], False, kubeconfig, context, operator_namespace), target, namespace, output)


@app.command()
def snapshot(
    file: Annotated[str, Argument(metavar="FILE", help="Where to write. Standard output, unless set.")] = "-",
    policy: Annotated[
        str | None, Option("--policy", "-p", metavar="FILE", help="Also store what this policy asks of Prometheus.")
    ] = None,
    preset: options.Preset = None,
    dumps: options.Dumps = None,
    allow_partial_dump: options.AllowPartialDump = False,
    demo: options.Demo = False,
    name: options.PolicyName = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
) -> None:
    """Save what planning needs, for plan --from and explain --from."""
    from resettle.cli import sources
    from resettle.cli.commands.snapshot import save

    source = sources.Source(dumps or [], demo, kubeconfig, context, allow_partial_dump=allow_partial_dump)
    chosen = source.policy(policy, preset, name, None, [], sources.Switches())
    save(source, chosen, file)


@app.command()
def report(
    ctx: typer.Context,
    name: Annotated[
        str, Argument(metavar="POLICY|RUN", help="A DeschedulerPolicy or a DeschedulerRun in the cluster.")
    ],
    namespaces: options.Namespaces = None,
    output: options.Output = Format.terminal,
    fail_on: options.FailOn = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
) -> None:
    """Show one of the operator's runs, or the latest of a policy."""
    from resettle.cli import results, sources
    from resettle.cli.commands.report import report

    stored = report(sources.Source([], False, kubeconfig, context), name, namespaces or [])
    results.show(stored, output, fail_on or [], results.invocation_of(ctx, None))


@app.command()
def presets(name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> None:
    """List the ready policies, or print one to edit or apply."""
    from resettle.cli.commands.policies import presets

    presets(name)


@app.command()
def validate(files: Annotated[list[str], Argument(metavar="FILE")]) -> None:
    """Check policy files of either format. Needs no cluster."""
    from resettle.cli.commands.policies import validate

    validate(files)


@app.command()
def convert(
    file: Annotated[str, Argument(metavar="FILE")],
    schedule: Annotated[str | None, Option(metavar="CRON", help="The schedule to give it.")] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The name to give it.")] = None,
    scheduler_config: options.SchedulerConfig = None,
) -> None:
    """Print a policy of either format as a DeschedulerPolicy in dry run."""
    from resettle.cli.commands.policies import convert

    convert(file, schedule, name, scheduler_config)


@app.command()
def operator(
    namespace: Annotated[
        str | None,
        Option("--namespace", metavar="NAME", help="Holds its Leases. Unless set, its own or resettle."),
    ] = None,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="For /healthz, /readyz and /metrics.")] = "127.0.0.1:8080",
    log_format: Annotated[LogFormat, Option(help="The format of the log.")] = LogFormat.text,
    lease_duration: Annotated[
        str, Option(metavar="DURATION", help="How long a silent leader keeps the others waiting.")
    ] = "15s",
    drain_guard: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve the webhook that keeps drains from causing downtime.")
    ] = None,
    drain_settle_time: Annotated[
        str, Option(metavar="DURATION", help="How long the guard's replacements must stay Ready.")
    ] = "10s",
    drain_timeout: Annotated[
        str, Option(metavar="DURATION", help="How long the guard holds an eviction at most.")
    ] = "5m",
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
) -> None:
    """Run a cluster's policies on their schedules."""
    from resettle.cli.sources import duration
    from resettle.moves.guarding import Times
    from resettle.operator.main import serve

    status = serve(
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        listen=listen,
        log_format=log_format.value,
        lease_seconds=duration("--lease-duration", lease_duration),
        drain_guard=drain_guard,
        guard_times=Times(
            settle=duration("--drain-settle-time", drain_settle_time, may_be_zero=True),
            timeout=duration("--drain-timeout", drain_timeout),
        ),
    )
    raise typer.Exit(status)
