"""What a report tells the user to do, for all the pods that have one remedy."""

from resettle.model.codes import Reason
from resettle.planning.refusal import Remedy

_BY_SETTING = {
    "allowDowntime": "Add a second replica, or let the pod surge. Or accept the downtime, as with --allow-downtime.",
    "protect.claims": "Let pods with a PersistentVolumeClaim move. Their volumes follow them.",
    "protect.minPodAge": "Wait until the pods are older than protect.minPodAge, or lower it.",
    "protect.minReplicas": "Let the pods of owners with fewer replicas move.",
    "protect.onlyReplica": "Add a second replica, or let the pod surge. Or let an only replica move, with downtime.",
    "protect.priorityThreshold": "Raise protect.priorityThreshold, or remove it.",
    "protect.resourceClaims": "Let pods with a ResourceClaim move.",
    "protect.storageClasses": "Take their claims' classes out of protect.storageClasses.",
    "protect.systemCritical": "Let system-critical pods move.",
    "protect.withoutBudget": "Give their workloads a PodDisruptionBudget, or let pods move without one.",
}
_BY_REMEDY = {
    Remedy.WAIT: "Wait. What is in the way ends by itself.",
    Remedy.RUN_AGAIN: "Run again.",
    Remedy.WAIT_FOR_NEW_PODS: "Run again once their workloads' new pods have been Ready for protect.minPodAge.",
    Remedy.END_HOLD: "Mend what keeps new pods from running in their namespace, or end its hold.",
    Remedy.END_PAUSE: "Wait for their workloads' back-off to end, or end it.",
    Remedy.ALLOW_OWNER_KIND: "Allow these kinds of owner, if they replace an evicted pod.",
    Remedy.ALLOW_UNPREDICTABLE: "Move these pods, although their landing cannot be predicted.",
    Remedy.DESCRIBE_NEW_NODES: "If an autoscaler adds a new pool for them, set autoscaler.enabled and nodeLabels.",
    Remedy.DESCRIBE_SCHEDULER: "Describe their scheduler under scheduler.profiles, or take it for the default.",
    Remedy.ENABLE_AUTOSCALER: "Count on an autoscaler, if one adds nodes for Pending pods. They go one at a time.",
    Remedy.EXPECT_EVERY_ZONE: "Let pods with zonal volumes wait for a node, if the new pool covers their zones.",
    Remedy.LOWER_CONFIDENCE: "Accept a chance of a miss. A miss restarts a pod for nothing, and breaks no hard rule.",
    Remedy.MARK_VOLUME_DISPOSABLE: "Check each volume, as it may hold the last copy. Name those that may be lost, or "
    "give up all but hostPaths with --delete-emptydir-data.",
    Remedy.PROTECT_ONLY_DATA: "Keep a pod for a local volume only where that may be the last copy of something.",
    Remedy.RAISE_LIMIT: "Run again, or raise the limit.",
    Remedy.RAISE_ZERO_LIMIT: "Raise the limit. At 0, no run moves a pod.",
    Remedy.RECONCILE_STRATEGIES: "Mend or relax what rules out the nodes where they fit. Their messages name it.",
    Remedy.WIDEN_SCOPE: "Widen the policy's scope to the other pods of their nodes.",
    Remedy.ADD_OWNER: "Give pods with no owner a controller, or delete them yourself.",
    Remedy.CHANGE_JOB: "Let their Jobs finish, or make these tolerate an eviction.",
    Remedy.CHANGE_TEMPLATE: "Change what their messages name in the pod templates.",
    Remedy.FINISH_ROLLOUT: "Finish their workloads' rollouts.",
    Remedy.MOVE_BY_HAND: "Evict them yourself, once you know that a better node has a free device.",
    Remedy.REQUEST_EVICTION: "Create an EvictionRequest for each, so that its responders can hand its work over.",
    Remedy.OPT_OUT_OF_SURGE: "If the extra pod has had them scaled up, annotate them with resettle.dev/surge=false.",
    Remedy.REMOVE_OPT_OUT: "Remove the annotation by which they opt out, if their owners agree.",
    Remedy.REPAIR_WORKLOAD: "Get their workloads' other pods Ready.",
    Remedy.REQUIRE_BETTER_NODE: "Give them a required rule for the better nodes, which the scheduler may not choose.",
    Remedy.UPDATE_POD: "Update their StatefulSets' pods, which an eviction would do unasked.",
    Remedy.ALLOW_UNHEALTHY: "Let their budgets give up pods that are not Ready.",
    Remedy.ASK_OPERATOR: "Have their operators move them, as their messages say. A change to such a budget is undone.",
    Remedy.KEEP_ONE_BUDGET: "Narrow or remove your own PodDisruptionBudgets until each pod has one.",
    Remedy.LOOSEN_BUDGET: "Add a replica, or loosen the budgets that never allow an eviction.",
    Remedy.REPAIR_BUDGET: "Mend the budgets that expect no pods. Their events tell why.",
    Remedy.WAIT_FOR_BUDGET: "Get more of the pods Ready that their budgets cover.",
    Remedy.MOVE_DATA: "Move their data, or add a better node where their volumes are.",
    Remedy.MOVE_PODS_TOGETHER: "Move them yourself, together with the pods that they are tied to.",
    Remedy.USE_PERSISTENT_VOLUME: "Mount their disks through PersistentVolumes with node affinity.",
    Remedy.ADD_ROOM: "Add a node that suits them, or make room on one.",
    Remedy.ALLOW_EVICTION: "Mend what refuses their eviction. Their messages have the API server's answer.",
    Remedy.ALLOW_RECORDS: "Let resettle create and patch PodMoves. Their messages have the API server's answer.",
    Remedy.EVICT_FOR_NEW_NODE: "Nothing but time: a live run takes them one by one, as the autoscaler adds nodes.",
    Remedy.PACK: "Steer the pods away from the nodes to empty. That needs the right to patch nodes.",
    Remedy.STEER_MORE_NODES: "Raise steer.maxNodes. Their messages say how many nodes steering would taint.",
    Remedy.REPAIR_NEW_PODS: "Mend what keeps their workloads' new pods from running. The old ones run on.",
    Remedy.ALLOW_CHANGES: "Mend what keeps resettle from patching their pods. Their messages name it.",
    Remedy.RAISE_QUOTA: "Raise the ResourceQuotas that would refuse their replacements.",
    Remedy.REPAIR_NODES: "Mend the nodes that are not Ready, or that are tainted as unhealthy.",
    Remedy.REPAIR_OBJECT: "Restore the objects that their messages name as missing or unreadable.",
    Remedy.RESUME_STEERING: "Run again once pods can be steered. A note says why they cannot.",
}


def what_to_do(remedy: Remedy, reason: Reason, setting: str | None) -> str:
    if setting in _BY_SETTING:
        return _BY_SETTING[setting]
    if remedy is Remedy.ADD_ROOM and reason == "WorkloadUnsettled":
        return "Make room for their workloads' Pending pods."
    return _BY_REMEDY[remedy]
