"""The DeschedulerPolicy. Its CRD and its reference page are generated from these models."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from resettle.model.codes import AdviceCode
from resettle.model.kinds import KINDS, POD_AUTOSCALER
from resettle.policy.calendar import Calendar, Freeze, Window
from resettle.policy.fields import ADDRESS, Certificates, Duration, Name, Positive, Section
from resettle.policy.safety import Autoscaler, BackOff, Limits, Protect, Steer, Surge
from resettle.policy.schedule import Cron, TimeZone, parse_time_zone
from resettle.policy.scheduler import Scheduler
from resettle.policy.scope import Scope
from resettle.policy.strategies import OverloadedNodes, Strategies

API_VERSION = "resettle.dev/v1alpha1"


class Profile(Section):
    name: Name
    """Tells the profiles apart."""
    strategies: Strategies
    """This profile's strategies."""
    scope: Scope = Scope()
    """Narrows the policy's scope for this profile."""
    protect: Protect | None = None
    """Takes the place of the policy's protections for this profile."""


class SilencedAdvice(Section):
    object: Name
    """As a report names it, such as shop/Deployment/web or StorageClass/standard."""
    codes: Annotated[list[AdviceCode], Field(min_length=1)] | None = None
    """Only these codes. All, unless set."""


class AdviceSettings(Section):
    disabled: list[AdviceCode] = []
    """Codes to leave out of reports."""
    silenced: Annotated[list[SilencedAdvice], Field(max_length=1000)] = []
    """Objects that get no advice."""


class EventSettings(Section):
    why_pods_stay: bool = True
    """After a live run, post an event on each workload whose misplaced pods stay, and on one that is backed off."""
    in_dry_runs: bool = False
    """Post those events after the operator's dry runs too."""
    per_run: Annotated[int, Field(ge=1, le=1000)] = 100
    """The most such events in a run. The namespaces take turns."""


class SecretReference(Section):
    namespace: Name
    """The Secret's namespace."""
    name: Name
    """The Secret's name."""
    key: Name = "prometheusAuthToken"
    """The key that holds the token."""


class Prometheus(Section):
    url: Annotated[str, Field(pattern=ADDRESS)]
    """The server's address."""
    token_secret: SecretReference | None = None
    """A bearer token for that address alone. resettle needs a Role that lets it get this Secret."""
    ca_certificates: Certificates | None = None
    """CA certificates to trust for an https address, as PEM text, beside the system's and the ServiceAccount's."""


class RunOnChange(Section):
    enabled: bool = False
    """Also run soon after a change that concerns the strategies, and when a pod that only had to wait may move."""
    quiet_period: Duration = "30s"
    """How long such changes must have been quiet."""


class PolicySpec(Section):
    schedule: Cron | None = None
    """Five-field cron, or a macro such as @hourly. With none, only a request or runOnChange starts a run."""
    time_zone: TimeZone = "UTC"
    """The time zone of the schedule, the windows and the freezes, such as Europe/Berlin."""
    run_on_change: RunOnChange = RunOnChange()
    """Whether changes in the cluster start a run, beside the schedule."""
    windows: Annotated[list[Window], Field(max_length=32)] = []
    """With any, moves start only while one is open."""
    freezes: Annotated[list[Freeze], Field(max_length=64)] = []
    """No move starts during any of these, even in a window."""
    suspend: bool = False
    """Starts no run, and stops a live one before its next eviction."""
    dry_run: bool = True
    """Report, and evict nothing."""
    starting_deadline: Duration = "10m"
    """A run that could not start on time still starts, once, if it is no later than this."""
    max_run_duration: Duration = "1h"
    """The operator starts no eviction once a run has lasted this long. No run waits longer for another to end."""
    wait_timeout: Duration = "5m"
    """How long a replacement may take to become Ready, from when the original is gone."""
    settle_time: Duration = "30s"
    """How long a workload's first replacement must stay Ready before it loses another pod. At most waitTimeout."""
    grace_period_seconds: Positive | None = None
    """Overrides the evicted pods' own terminationGracePeriodSeconds."""
    history_limit: Annotated[int, Field(ge=1, le=100)] = 5
    """How many DeschedulerRun objects to keep of runs that evicted, and how many of the others."""
    move_retention: Duration = "14d"
    """How long a PodMove is kept. One that later runs need, as for a back-off, stays for as long as they do."""
    events: EventSettings = EventSettings()
    """What a workload's events tell of the pods that stay."""
    strategies: Strategies = Strategies()
    """Naming a strategy turns it on."""
    scope: Scope = Scope()
    """Which pods may be chosen. All pods count toward skew and load."""
    protect: Protect = Protect()
    """Which pods stay."""
    limits: Limits = Limits()
    """How much one run may do. All profiles share these."""
    profiles: Annotated[list[Profile], Field(max_length=64)] = []
    """More sets of strategies, each with its own scope and protections, planned together."""
    confidence: Annotated[int, Field(ge=1, le=100)] = 100
    """The least chance, in percent, of a better landing. Under 100, a move for a soft rule may miss."""
    allow_unpredictable: bool = False
    """Also move pods whose landing depends on device claims, a pod group, Kueue or an unknown scheduler's scores."""
    allow_downtime: bool = False
    """Evict a workload's only replica before another is Ready, where the protections allow."""
    surge: Surge = Surge()
    """Whether to start a replacement before its original leaves."""
    steer: Steer = Steer()
    """Whether to keep a replacement off the nodes that are no better."""
    autoscaler: Autoscaler = Autoscaler()
    """Whether to count on a node autoscaler."""
    scheduler: Scheduler = Scheduler()
    """How the cluster's scheduler differs from the default."""
    prometheus: Prometheus | None = None
    """The server for overloadedNodes with source: Prometheus."""
    back_off: BackOff = BackOff()
    """How long a workload is left alone when moving it does not help."""
    advice: AdviceSettings = AdviceSettings()
    """Which advice to give."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not any(profile.strategies.enabled() for profile in self.all_profiles):
            raise ValueError("no strategy is on; name at least one under strategies")
        if not self.strategies_that_move:
            raise ValueError("every strategy has startsMoves: false, so no pod could ever move")
        if self.queries and not self.prometheus:
            raise ValueError("overloadedNodes has source: Prometheus, but prometheus.url is not set")
        for number, freeze in enumerate(self.freezes):
            span = freeze.span(parse_time_zone(self.time_zone))
            if span and span[0] >= span[1]:
                raise ValueError(f"freezes[{number}] must end after it begins")
        return self

    @property
    def calendar(self) -> Calendar:
        return Calendar(tuple(self.windows), tuple(self.freezes), self.time_zone)

    @property
    def all_profiles(self) -> list[Profile]:
        """The policy's own strategies, as a profile, and then the listed ones."""
        return [Profile(name="default", strategies=self.strategies), *self.profiles]

    @property
    def strategies_that_move(self) -> list[str]:
        """The names of the strategies that may start a move, each once."""
        enabled = (each for profile in self.all_profiles for each in profile.strategies.enabled().items())
        return list(dict.fromkeys(name for name, settings in enabled if settings.starts_moves))

    @property
    def surges(self) -> bool:
        """Against a cluster, `cluster.rights` first settles a `surge.enabled` that is not set."""
        return self.surge.enabled is not False

    def switching(self, *, surge: bool | None = None, steer: bool = False) -> "PolicySpec":
        """Return the spec with surge on or off, unless that is None, and with steer on if that is asked for."""
        update = {
            "surge": self.surge if surge is None else self.surge.model_copy(update={"enabled": surge}),
            "steer": self.steer.model_copy(update={"enabled": steer or self.steer.enabled}),
        }
        return self.model_copy(update=update)

    def without_advice(self, code: AdviceCode) -> "PolicySpec":
        advice = self.advice.model_copy(update={"disabled": [*self.advice.disabled, code]})
        return self.model_copy(update={"advice": advice})

    def kinds_needed(self, advice: bool = True) -> set[str]:
        kinds = {name for name, kind in KINDS.items() if not kind.optional}
        if any(settings.source == "MetricsServer" for settings in self.load_settings):
            kinds |= {"NodeMetrics", "PodMetrics"}
        if advice and "RequestsFarFromUsage" not in self.advice.disabled:
            kinds.add("PodMetrics")
        if self.surges:
            kinds.add(POD_AUTOSCALER)
        return kinds

    @property
    def load_settings(self) -> list[OverloadedNodes]:
        of_each_profile = [profile.strategies.overloaded_nodes for profile in self.all_profiles]
        return [settings for settings in of_each_profile if settings]

    @property
    def queries(self) -> list[str]:
        return sorted({settings.query for settings in self.load_settings if settings.query})


@dataclass(frozen=True)
class Policy:
    name: str
    spec: PolicySpec
    # What the user should know about how the file was read, such as an upstream setting that works differently.
    warnings: tuple[str, ...] = ()


def policy_object(policy: Policy) -> dict[str, Any]:
    """With only the fields that differ from their defaults, and dryRun."""
    spec = _tidied(policy.spec.model_dump(by_alias=True, exclude_defaults=True))
    spec = {"dryRun": policy.spec.dry_run} | spec
    return {"apiVersion": API_VERSION, "kind": "DeschedulerPolicy", "metadata": {"name": policy.name}, "spec": spec}


def _tidied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tidied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
