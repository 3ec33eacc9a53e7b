"""Where a command gets its policy and its cluster from."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from resettle.cli.inputs import read_cluster_files, read_policy
from resettle.errors import InputError
from resettle.model.durations import parse_duration
from resettle.model.snapshot import Snapshot
from resettle.policy.schema import Policy, PolicySpec
from resettle.wording import listed, printable

if TYPE_CHECKING:
    from resettle.cluster.client.api import Api


def warn(message: str) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def duration(option: str, text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None
    if not seconds:
        raise InputError(f"{option} must be longer than 0.")
    return seconds


@dataclass(frozen=True)
class Source:
    dumps: list[str]
    demo: bool
    kubeconfig: str | None
    context: str | None

    def __post_init__(self) -> None:
        given = {
            "--from": self.dumps,
            "--demo": self.demo,
            "--kubeconfig or --context": self.kubeconfig or self.context,
        }
        named = [name for name, value in given.items() if value]
        if len(named) > 1:
            raise InputError(f"{named[0]} and {named[1]} name different clusters. Give one of them.")
        # An unset shell variable must not send a run to whichever cluster is current.
        if self.kubeconfig == "":
            raise InputError("--kubeconfig is empty.")
        if self.context == "":
            raise InputError("--context is empty.")

    def policy(self, path: str | None, name: str | None, scheduler_config: str | None, namespaces: list[str]) -> Policy:
        if [path, scheduler_config, *self.dumps].count("-") > 1:
            raise InputError("Standard input can be read only once.")
        policy = read_policy(path, name, scheduler_config)
        for warning in policy.warnings:
            warn(warning)
        return _narrowed(policy, namespaces) if namespaces else policy

    def api(self) -> "Api":
        from resettle.cluster.client.api import Api

        return Api.connect(self.kubeconfig, self.context)

    def snapshot(self, spec: PolicySpec, kinds: set[str], meanwhile: Callable[[], object] = lambda: None) -> Snapshot:
        """`meanwhile` is called while the API server is at work."""
        if self.demo:
            from resettle.cli.demo import demo_snapshot

            return demo_snapshot()
        if self.dumps:
            return read_cluster_files(self.dumps)
        from resettle.cluster.cache.reading import read_snapshot
        from resettle.cluster.client.threads import in_background
        from resettle.cluster.prometheus import query_all

        api = self.api()
        reading = in_background(lambda: read_snapshot(api, kinds))
        meanwhile()
        snapshot = reading.result()
        snapshot.queries = query_all(api, spec)
        return snapshot


def _narrowed(policy: Policy, given: list[str]) -> Policy:
    """The option narrows the policy's scope, and never widens it."""
    names = list(dict.fromkeys(name for text in given for name in text.split(",")))
    if "" in names:
        raise InputError("--namespace is empty.")
    allowed = policy.spec.scope.namespaces
    included = allowed.include or names
    if outside := [name for name in names if name in allowed.exclude or name not in included]:
        raise InputError(f"--namespace: the policy's scope leaves out {printable(listed(outside))}.")
    namespaces = allowed.model_copy(update={"include": names})
    scope = policy.spec.scope.model_copy(update={"namespaces": namespaces})
    spec = policy.spec.model_copy(update={"scope": scope})
    return replace(policy, spec=spec)
