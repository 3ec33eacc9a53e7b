"""Where a command gets its policy and its cluster from."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from resettle.cli.inputs import read_cluster_files, read_policy, with_scheduler_config
from resettle.errors import InputError
from resettle.model.durations import parse_duration
from resettle.model.snapshot import Snapshot
from resettle.policy import presets
from resettle.policy.schema import Policy, PolicySpec
from resettle.policy.warnings import unmet_warnings
from resettle.wording import listed, printable

if TYPE_CHECKING:
    from resettle.cluster.client.api import Api
    from resettle.planning.history import History


def warn(message: str) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def duration(option: str, text: str, *, may_be_zero: bool = False) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None
    if not seconds and not may_be_zero:
        raise InputError(f"{option} must be longer than 0.")
    return seconds


@dataclass(frozen=True)
class Switches:
    """The options that each turn something on or off in the policy."""

    surge: bool | None = None
    steer: bool = False
    allow_downtime: bool = False
    delete_emptydir_data: bool = False
    evict: bool = False
    overrides: Sequence[str] = ()  # These are the values of --set. The other options win over them.

    def applied_to(self, spec: PolicySpec) -> PolicySpec:
        if self.overrides:
            from resettle.policy.overrides import missed_profiles, with_overrides

            for warning in missed_profiles(spec, self.overrides):
                warn(warning)
            spec = with_overrides(spec, self.overrides)
        spec = spec.switching(surge=self.surge, steer=self.steer)
        update: dict[str, object] = {}
        if self.allow_downtime:
            update["allow_downtime"] = True
        if self.evict:
            update["dry_run"] = False
        if self.delete_emptydir_data:
            update["protect"] = spec.protect.deleting_empty_dirs()
            update["profiles"] = [
                profile.model_copy(update={"protect": profile.protect and profile.protect.deleting_empty_dirs()})
                for profile in spec.profiles
            ]
        return spec.model_copy(update=update)


@dataclass(frozen=True)
class Source:
    dumps: list[str]
    demo: bool
    kubeconfig: str | None
    context: str | None
    operator_namespace: str | None = None
    allow_partial_dump: bool = False

    def __post_init__(self) -> None:
        given = {
            "--from": self.dumps,
            "--demo": self.demo,
            "--kubeconfig or --context": self.kubeconfig or self.context,
        }
        named = [name for name, value in given.items() if value]
        if len(named) > 1:
            raise InputError(f"{named[0]} and {named[1]} name different clusters. Give one of them.")
        if self.allow_partial_dump and not self.dumps:
            raise InputError("--allow-partial-dump goes only with --from.")
        # An unset shell variable must not send a run to whichever cluster is current.
        if self.kubeconfig == "":
            raise InputError("--kubeconfig is empty.")
        if self.context == "":
            raise InputError("--context is empty.")
        if self.operator_namespace is not None:
            if self.dumps or self.demo:
                raise InputError("--operator-namespace is for a live cluster, and does not go with --from or --demo.")
            if not re.fullmatch("[a-z0-9-]{1,63}", self.operator_namespace):
                raise InputError(
                    f"--operator-namespace: {printable(self.operator_namespace)!r} is no namespace's name."
                )

    def policy(
        self,
        path: str | None,
        preset: str | None,
        name: str | None,
        scheduler_config: str | None,
        namespaces: list[str],
        switches: Switches,
    ) -> Policy:
        """Return the policy as the options change it, and show the warnings that they leave."""
        if [path, scheduler_config, *self.dumps].count("-") > 1:
            raise InputError("Standard input can be read only once.")
        if preset is None:
            policy = read_policy(path, name, scheduler_config)
        elif path is not None or name is not None:
            raise InputError("--preset names the policy, so it goes with neither --policy nor --name.")
        else:
            policy = with_scheduler_config(presets.preset(preset), scheduler_config)
        policy = replace(policy, spec=switches.applied_to(policy.spec))
        if namespaces:
            policy = _narrowed(policy, namespaces)
        for warning in unmet_warnings(policy, evict=switches.evict, runs_once=True):
            warn(warning)
        return policy

    @cached_property
    def api(self) -> "Api":
        from resettle.cluster.client.api import Api

        return Api.connect(self.kubeconfig, self.context)

    def snapshot(self, spec: PolicySpec, kinds: set[str], meanwhile: Callable[[], object] = lambda: None) -> Snapshot:
        """`meanwhile` is called while the API server is at work."""
        if self.demo:
            from resettle.cli.demo import demo_snapshot

            return demo_snapshot()
        if self.dumps:
            return read_cluster_files(self.dumps, allow_partial=self.allow_partial_dump)
        from resettle.cluster.cache.reading import read_snapshot
        from resettle.cluster.client.threads import in_background
        from resettle.cluster.prometheus import query_all

        api = self.api
        reading = in_background(lambda: read_snapshot(api, kinds))
        meanwhile()
        snapshot = reading.result()
        snapshot.queries = query_all(api, spec)
        return snapshot

    def to_plan_on(
        self, policy: Policy, advice: bool, meanwhile: Callable[[], object] = lambda: None
    ) -> tuple[Policy, Snapshot]:
        """Return the policy as a live run by this account would have it, and its snapshot. A file tells no rights."""
        spec = policy.spec
        notes: list[str] = []
        if not self.demo and not self.dumps:
            from resettle.cluster.rights import with_default_surge

            spec, notes = with_default_surge(self.api, spec)
        snapshot = self.snapshot(spec, spec.kinds_needed(advice), meanwhile)
        snapshot.notes += notes
        return replace(policy, spec=spec), snapshot

    def history(self, snapshot: Snapshot) -> "History | None":
        """Return what live runs have left in the cluster. If that cannot be read, the snapshot gets a note."""
        if self.demo or self.dumps:
            return None
        from resettle.moves.home import read_history

        return read_history(self.api, self.operator_namespace, snapshot)


def with_times(policy: Policy, wait_timeout: str | None, settle_time: str | None) -> Policy:
    update = {}
    if wait_timeout is not None:
        duration("--wait-timeout", wait_timeout)
        update["wait_timeout"] = wait_timeout
    if settle_time is not None:
        duration("--settle-time", settle_time, may_be_zero=True)
        update["settle_time"] = settle_time
    return replace(policy, spec=policy.spec.model_copy(update=update))


def namespace_names(given: list[str]) -> list[str]:
    """The values of --namespace, each of which may have several names with commas between."""
    names = list(dict.fromkeys(name for text in given for name in text.split(",")))
    if "" in names:
        raise InputError("--namespace is empty.")
    return names


def _narrowed(policy: Policy, given: list[str]) -> Policy:
    """The option narrows the policy's scope, and never widens it."""
    names = namespace_names(given)
    allowed = policy.spec.scope.namespaces
    included = allowed.include or names
    if outside := [name for name in names if name in allowed.exclude or name not in included]:
        raise InputError(f"--namespace: the policy's scope leaves out {printable(listed(outside))}.")
    namespaces = allowed.model_copy(update={"include": names})
    scope = policy.spec.scope.model_copy(update={"namespaces": namespaces})
    spec = policy.spec.model_copy(update={"scope": scope})
    return replace(policy, spec=spec)
