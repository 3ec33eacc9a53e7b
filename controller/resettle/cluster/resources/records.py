"""What the operator writes into a policy's status and a DeschedulerRun. The CRDs are generated from these types."""

from datetime import datetime
from typing import Annotated, Literal

from resettle.model.meta import Record, described, described_time
from resettle.report.value import Freeze, Summary

Trigger = Literal["Schedule", "RunNow", "Resume", "Change", "Retry", "HeldBack"]
RunResult = Literal["Completed", "Halted", "Stopped", "Interrupted", "Failed"]
PolicyState = Literal["Idle", "Running", "Suspended", "Invalid", "Paused", "Frozen", "OutsideWindow"]


class Attempts(Record, frozen=True, kw_only=True):
    per_run: Annotated[int, described("In all.")] = 0
    per_node: Annotated[int, described("The most from one node.")] = 0
    per_namespace: Annotated[int, described("The most in one namespace.")] = 0
    per_workload: Annotated[int, described("The most from one workload.")] = 0


class RunRecord(Record, frozen=True, kw_only=True):
    name: Annotated[str, described("The name of the run's DeschedulerRun.")]
    trigger: Annotated[Trigger, described("What started the run. Resume goes on with one that was cut short.")]
    cause: Annotated[str, described("For the triggers Change, Retry and HeldBack: the same, in words.")] = ""
    is_owed: Annotated[bool, described("Whether it serves more than the schedule: a request, or a pending run.")] = (
        False
    )
    follows_closely: Annotated[
        bool,
        described("Whether it and the run just before it were both for runOnChange. The next such run then waits."),
    ] = False
    dry_run: Annotated[bool, described("Whether the run only reported.")]
    policy_generation: Annotated[int, described("The generation of the policy that was run.")]
    started_at: Annotated[datetime, described_time("When the run started.")]
    deadline: Annotated[
        datetime, described_time("No eviction starts after this. A resumed run keeps the first deadline.")
    ]
    resumes: Annotated[int, described("How many runs before this one were cut short at the same work.")] = 0
    attempts: Annotated[
        Attempts, described("Evictions that count against the limits, with those of the runs that this one resumes.")
    ] = Attempts()
    result: Annotated[RunResult, described("How the run ended.")] | None = None
    message: Annotated[str, described("What the run did, or why it ended early.")] = ""
    finished_at: Annotated[datetime, described_time("When the run ended.")] | None = None
    resume_at: Annotated[datetime, described_time("When a run that was cut short is to be resumed.")] | None = None
    summary: Annotated[Summary, described("The report's totals. Absent if the run left no report.")] | None = None
    is_stuck: Annotated[bool, described("Whether a live run moved nothing, and left work that time will not do.")] = (
        False
    )


class PendingRun(Record, frozen=True, kw_only=True):
    trigger: Annotated[Trigger, described("Change, Retry or HeldBack. The last two also wait until moves may start.")]
    time: Annotated[datetime, described_time("The run starts no sooner than this.")]
    cause: Annotated[str, described("What calls for the run, in words.")]


class StatusCondition(Record, frozen=True, kw_only=True):
    type: Annotated[str, described("Ready, Running, MovesAllowed, LastRunSucceeded, Progressing or WorkloadsDamaged.")]
    status: Annotated[Literal["True", "False", "Unknown"], described("Whether the condition holds.")]
    reason: Annotated[str, described("The cause, as a code.")]
    message: Annotated[str, described("The cause, in words.")]
    observed_generation: Annotated[int, described("The generation of the policy that the condition speaks of.")]
    last_transition_time: Annotated[datetime, described_time("When the status last changed.")]


class Progress(Record, frozen=True, kw_only=True):
    done: Annotated[int, described("Moves that are over, however they ended.")]
    under_way: Annotated[int, described("Moves that have begun, and are not over.")]
    planned: Annotated[int, described("Moves of the current plan that have yet to begin. A later plan may add more.")]


class PolicyStatus(Record, frozen=True, kw_only=True):
    observed_generation: Annotated[int, described("The latest generation that the operator has read.")] = 0
    state: Annotated[PolicyState, described("The conditions Running, Ready and MovesAllowed, in one word.")] | None = (
        None
    )
    conditions: Annotated[tuple[StatusCondition, ...], described("The policy's state.")] = ()
    next_run_time: Annotated[datetime, described_time("The first scheduled time that no run has served.")] | None = None
    pending_run: Annotated[PendingRun, described("A run to come, beside those of the schedule.")] | None = None
    freeze: Annotated[Freeze, described("The pause, freeze or closed window that lets no move start.")] | None = None
    last_success_time: Annotated[datetime, described_time("When a run last completed.")] | None = None
    last_run_now: Annotated[str, described("The value of resettle.dev/run-now that was last acted on.")] = ""
    active_run: Annotated[RunRecord, described("The run under way.")] | None = None
    progress: Annotated[Progress, described("How far the live run under way has got.")] | None = None
    last_run: Annotated[RunRecord, described("The run that ended last.")] | None = None
