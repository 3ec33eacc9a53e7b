"""What the operator writes into a policy's status and a DeschedulerRun. The CRDs are generated from these types."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from resettle.report.value import Summary

Trigger = Literal["Schedule", "RunNow", "Resume"]
RunResult = Literal["Completed", "Halted", "Stopped", "Interrupted", "Failed"]


def _about(description: str) -> Meta:
    return Meta(description=description)


def _time(description: str) -> Meta:
    return Meta(description=description, tz=True)


class Record(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, kw_only=True):
    pass


class Attempts(Record, frozen=True, kw_only=True):
    per_run: Annotated[int, _about("In all.")] = 0
    per_node: Annotated[int, _about("The most from one node.")] = 0
    per_namespace: Annotated[int, _about("The most in one namespace.")] = 0
    per_workload: Annotated[int, _about("The most from one workload.")] = 0


class RunRecord(Record, frozen=True, kw_only=True):
    name: Annotated[str, _about("The name of the run's DeschedulerRun.")]
    trigger: Annotated[Trigger, _about("What started the run. Resume goes on with one that was cut short.")]
    dry_run: Annotated[bool, _about("Whether the run only reported.")]
    policy_generation: Annotated[int, _about("The generation of the policy that was run.")]
    started_at: Annotated[datetime, _time("When the run started.")]
    deadline: Annotated[datetime, _time("No eviction starts after this. A resumed run keeps the first deadline.")]
    resumes: Annotated[int, _about("How many runs before this one were cut short at the same work.")] = 0
    attempts: Annotated[
        Attempts, _about("Evictions that count against the limits, with those of the runs that this one resumes.")
    ] = Attempts()
    result: Annotated[RunResult, _about("How the run ended.")] | None = None
    message: Annotated[str, _about("What the run did, or why it ended early.")] = ""
    finished_at: Annotated[datetime, _time("When the run ended.")] | None = None
    resume_at: Annotated[datetime, _time("When a run that was cut short is to be resumed.")] | None = None
    summary: Annotated[Summary, _about("The report's totals. Absent if the run left no report.")] | None = None


class StatusCondition(Record, frozen=True, kw_only=True):
    type: Annotated[str, _about("Ready, Running, LastRunSucceeded or WorkloadsDamaged.")]
    status: Annotated[Literal["True", "False", "Unknown"], _about("Whether the condition holds.")]
    reason: Annotated[str, _about("The cause, as a code.")]
    message: Annotated[str, _about("The cause, in words.")]
    observed_generation: Annotated[int, _about("The generation of the policy that the condition speaks of.")]
    last_transition_time: Annotated[datetime, _time("When the status last changed.")]


class PolicyStatus(Record, frozen=True, kw_only=True):
    observed_generation: Annotated[int, _about("The latest generation that the operator has read.")] = 0
    conditions: Annotated[tuple[StatusCondition, ...], _about("The policy's state.")] = ()
    next_run_time: Annotated[datetime, _time("The first scheduled time that no run has served.")] | None = None
    last_success_time: Annotated[datetime, _time("When a run last completed.")] | None = None
    last_run_now: Annotated[str, _about("The value of resettle.dev/run-now that was last acted on.")] = ""
    active_run: Annotated[RunRecord, _about("The run under way.")] | None = None
    last_run: Annotated[RunRecord, _about("The run that ended last.")] | None = None
