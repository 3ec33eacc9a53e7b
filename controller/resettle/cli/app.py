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
    policy: options.OptionalPolicyFile = None,
    preset: options.Preset = None,
    dumps: options.Dumps = None,
    allow_partial_dump: options.AllowPartialDump = False,
    demo: options.Demo = False,
    drain: Annotated[
        list[str] | None,
        Option("--drain", metavar="NODE|SELECTOR", help="What if these nodes were drained? Can be repeated."),
    ] = None,
    surge: options.Surge = None,
    steer: options.Steer = False,
    allow_downtime: options.AllowDowntime = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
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
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data)
    chosen = source.policy(policy, preset, name, scheduler_config, namespaces or [], switches)
    if drain and (surge or steer):
        raise typer.BadParameter(
            "a drain only evicts, so it goes with neither --surge nor --steer.", param_hint="--drain"
        )
    planned = plan(source, chosen, drain or [], narrowed=bool(namespaces))
    results.show(planned, output, fail_on or [])


@app.command()
def run(
    policy: options.PolicyFile = None,
    preset: options.Preset = None,
    evict: Annotated[bool, Option("--evict", help="Evict although the policy has dryRun on, as presets do.")] = False,
    surge: options.Surge = None,
    steer: options.Steer = False,
    allow_downtime: options.AllowDowntime = False,
    delete_emptydir_data: options.DeleteEmptyDirData = False,
    wait_timeout: Annotated[
        str | None,
        Option(metavar="DURATION", help="How long a replacement may take to be Ready. The policy's, or 5m."),
    ] = None,
    settle_time: Annotated[
        str | None,
        Option(
            metavar="DURATION", help="How long a workload's first replacement must stay Ready. The policy's, or 30s."
        ),
    ] = None,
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
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data, evict)
    chosen = source.policy(policy, preset, name, scheduler_config, namespaces or [], switches)
    results.show(run(source, sources.with_times(chosen, wait_timeout, settle_time)), output, fail_on or [])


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
    switches = sources.Switches(surge, steer, allow_downtime, delete_emptydir_data)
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
    results.show(stored, output, fail_on or [], own_run=False)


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
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
) -> None:
    """Run a cluster's policies on their schedules."""
    from resettle.cli.sources import duration
    from resettle.operator.main import serve

    status = serve(
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        listen=listen,
        log_format=log_format.value,
        lease_seconds=duration("--lease-duration", lease_duration),
    )
    raise typer.Exit(status)
