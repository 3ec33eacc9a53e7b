"""The options that several commands share."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

# kubectl takes these values after a flag's name, and scripts have them.
_FLAG_VALUES = {"true": True, "client": True, "server": True, "false": False, "none": False}


class KubectlFlags(TyperCommand):
    """A command that also takes --force=true and --dry-run=client."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = {name: param for param in self.params if getattr(param, "is_flag", False) for name in param.opts}
        plain = []
        for argument in args:
            name, _, value = argument.partition("=")
            if name in flags and value in _FLAG_VALUES:
                plain += [name] if _FLAG_VALUES[value] else flags[name].secondary_opts
            else:
                plain.append(argument)
        return super().parse_args(ctx, plain)


class Format(StrEnum):
    terminal = "terminal"
    json = "json"
    yaml = "yaml"
    markdown = "markdown"
    html = "html"


class DetailsFormat(StrEnum):
    terminal = "terminal"
    json = "json"
    yaml = "yaml"


class Failure(StrEnum):
    violations = "violations"
    blocked = "blocked"
    advice = "advice"
    damage = "damage"


class LogFormat(StrEnum):
    text = "text"
    json = "json"


_POLICY_HELP = "A DeschedulerPolicy, or a policy file of the upstream descheduler."

PolicyFile = Annotated[str | None, Option("--policy", "-p", metavar="FILE", help=_POLICY_HELP)]
Preset = Annotated[
    str | None, Option("--preset", metavar="NAME", help="A ready policy in place of a file. See: resettle presets.")
]
OptionalPolicyFile = Annotated[
    str | None, Option("--policy", "-p", metavar="FILE", help=f"{_POLICY_HELP} The preset first-report, unless set.")
]
PolicyName = Annotated[str | None, Option("--name", metavar="NAME", help="Which policy, if the file has several.")]
SchedulerConfig = Annotated[
    str | None, Option("--scheduler-config", metavar="FILE", help="The cluster's KubeSchedulerConfiguration.")
]
Kubeconfig = Annotated[str | None, Option("--kubeconfig", metavar="FILE", help="As for kubectl.")]
KubeContext = Annotated[str | None, Option("--context", metavar="NAME", help="As for kubectl.")]
OperatorNamespace = Annotated[
    str | None,
    Option("--operator-namespace", metavar="NAME", help="Where runs keep their Lease. Found, unless set."),
]
Dumps = Annotated[
    list[str] | None,
    Option("--from", metavar="PATH", help="A snapshot, kubectl's output or a bundle's folder, or -. Can be repeated."),
]
AllowPartialDump = Annotated[
    bool, Option("--allow-partial-dump", help="Go on although the dump has only a part of the cluster.")
]
Demo = Annotated[bool, Option("--demo", help="Use the sample cluster in the package.")]
Namespaces = Annotated[
    list[str] | None, Option("--namespace", "-n", metavar="NAME", help="Only pods in this namespace. Can be repeated.")
]
Namespace = Annotated[
    str | None, Option("--namespace", "-n", metavar="NAME", help="The namespace, if the name is given without one.")
]
Surge = Annotated[
    bool | None,
    Option(
        "--surge/--no-surge",
        help="Start a Deployment's replacement before its original is evicted. Unless set, if you may patch pods.",
        show_default=False,
    ),
]
Steer = Annotated[bool, Option("--steer", help="Taint the nodes that are no better while a replacement is scheduled.")]
AllowDowntime = Annotated[
    bool, Option("--allow-downtime", help="Evict a workload's only replica although no other is Ready meanwhile.")
]
DeleteEmptyDirData = Annotated[
    bool,
    Option("--delete-emptydir-data", help="Also move pods whose emptyDir or ephemeral volumes would lose their data."),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="PATH=VALUE", help="Change a field of the policy, as in limits.perRun=5. Can be repeated."),
]
WaitTimeout = Annotated[
    str | None, Option(metavar="DURATION", help="How long a replacement may take to be Ready. The policy's, or 5m.")
]
SettleTime = Annotated[
    str | None,
    Option(metavar="DURATION", help="How long a workload's first replacement must stay Ready. The policy's, or 30s."),
]
Output = Annotated[Format, Option("--output", "-o", help="The report's format.")]
DetailsOutput = Annotated[DetailsFormat, Option("--output", "-o", help="The format.")]
FailOn = Annotated[
    list[Failure] | None,
    Option("--fail-on", metavar="|".join(Failure), help="Exit with status 4 if the report has any. Can be repeated."),
]
