"""The warnings about a policy that an option can meet. Each kind is known by the sentence that ends it."""

from resettle.policy.schema import Policy

GIVE_A_SCHEDULE = "Give one with convert --schedule."
ONLY_FOR_SCHEDULES = "Check the schedule that convert prints."
READ_AS_DRY_RUN = "So the policy is read as a dry run."
MAY_BE_DRY_RUN = "If upstream is in dry run or suspended there, that is not carried over."
NEEDS_PACKING = "That needs --steer, or a scheduler that packs: describe it with --scheduler-config or spec.scheduler."
EVERY_NAMESPACE = "That means every namespace, as it does upstream."
NOT_THE_NAME = "Name the policy with convert --name."


def unmet_warnings(policy: Policy, *, evict: bool = False, runs_once: bool = False, named: bool = False) -> list[str]:
    """`policy` is as the options have changed it."""
    spec = policy.spec
    met = {
        GIVE_A_SCHEDULE: runs_once or spec.schedule is not None,
        ONLY_FOR_SCHEDULES: runs_once,
        MAY_BE_DRY_RUN: evict,
        NEEDS_PACKING: spec.steer.enabled or bool(spec.scheduler.profiles),
        EVERY_NAMESPACE: bool(spec.scope.namespaces.include),
        NOT_THE_NAME: named,
    }
    endings = tuple(ending for ending, is_met in met.items() if is_met)
    unmet = [warning for warning in policy.warnings if not warning.endswith(endings)]
    # The cause stays, since values that are not in the file may also hold a limit or a protection.
    return [warning.removesuffix(f" {READ_AS_DRY_RUN}") for warning in unmet] if evict else unmet
