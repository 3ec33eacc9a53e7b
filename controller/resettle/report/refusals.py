"""Makes the sentence for a refusal: what is in the way, and then what would free the pod."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

from resettle.model.workloads import Workload
from resettle.planning.refusal import Fact, ObjectRef, Refusal, RejectedNodes, Remedy
from resettle.report.remedy_table import row_of
from resettle.wording import capitalized, counted, listed

_MOST_CAUSES = 4
# These facts are too long to list, so the first pod's stands for all.
_LONG_FACTS = ("rejected", "said", "how")
_UNPREDICTABLE = "allowUnpredictable would move it all the same."
# Each follows the templates that have its remedy. For the other remedies, naming the obstacle says what to do.
_REMEDIES = {
    Remedy.ADD_FLAG: "{flag} would let it go.",
    Remedy.ALLOW_OWNER_KIND: "protect.allowOwnerKinds can allow {owner.kind}.",
    Remedy.ALLOW_UNHEALTHY: "unhealthyPodEvictionPolicy: AlwaysAllow on the budget would let it go.",
    Remedy.ALLOW_UNPREDICTABLE: _UNPREDICTABLE,
    Remedy.ALLOW_ZERO_BUDGETS: "With surge.allowZeroBudgets, its replacement would meet the budget.",
    Remedy.ASK_OPERATOR: "{how}",
    Remedy.DESCRIBE_NEW_NODES: "If a new pool's nodes will have the labels that it needs, an autoscaler can "
    "add one: set autoscaler.enabled and autoscaler.nodeLabels.",
    Remedy.DESCRIBE_SCHEDULER: "Describe it under scheduler.profiles. " + _UNPREDICTABLE,
    Remedy.ENABLE_AUTOSCALER: "If an autoscaler would add a node for it, set autoscaler.enabled.",
    Remedy.END_HOLD: "The hold ends once that is repaired, or with: resettle resume {namespace}",
    Remedy.END_BACK_OFF: "To end that sooner: resettle resume {workload.key}",
    Remedy.END_PAUSE: "To end the pause: resettle pause --end",
    Remedy.EVICT_FOR_NEW_NODE: "Pods wait for new nodes one at a time, and its turn has not come.",
    Remedy.EXPECT_EVERY_ZONE: "If the autoscaler adds nodes in its volume's zone, set autoscaler.everyZone.",
    Remedy.FINISH_ROLLOUT: "The pod can move once that has ended.",
    Remedy.KEEP_ONE_BUDGET: "Keep one.",
    Remedy.LOOSEN_BUDGET: "Loosen it, or add a replica.",
    Remedy.LOWER_CONFIDENCE: "A lower confidence would take that chance.",
    Remedy.MARK_VOLUME_DISPOSABLE: "If that does no harm, add {entry} to protect.disposableVolumes.",
    Remedy.MOVE_BY_HAND: "Evict it yourself, if you know of one.",
    Remedy.MOVE_PODS_TOGETHER: "The pods can only move together.",
    Remedy.PROTECT_ONLY_DATA: "protect.localStorage: Data would let it go.",
    Remedy.RAISE_LIMIT: "A later run can move it.",
    Remedy.REPAIR_ANNOTATION: "Correct or remove it.",
    Remedy.REPAIR_BUDGET: "See its events.",
    Remedy.REQUEST_EVICTION: "An EvictionRequest would ask them.",
    Remedy.USE_PERSISTENT_VOLUME: "A PersistentVolume with node affinity would.",
    Remedy.WAIT_FOR_BUDGET: "It can move once more are Ready.",
}


def sentence(refusal: Refusal) -> str:
    template = refusal.template
    if refusal.remedy in _REMEDIES and not _awaits_a_look(refusal):
        template += " " + _REMEDIES[refusal.remedy]
    return _FactFormatter().vformat(template, (), refusal.facts)


def _awaits_a_look(refusal: Refusal) -> bool:
    """Nobody knows yet whether a later run can move such a pod."""
    return refusal.is_first_look and refusal.remedy is Remedy.RAISE_LIMIT


def whole_sentence(refusal: Refusal) -> str:
    """Return the obstacle as a sentence that follows no pod's name."""
    return capitalized(obstacle_alone(refusal))


def obstacle_alone(refusal: Refusal) -> str:
    return _FactFormatter().vformat(refusal.template, (), refusal.facts)


def common_cause(template: str, refusals: list[Refusal]) -> str:
    """Fill the template with the facts of all the refusals that have them, or return nothing if none has.

    {budget:budget} gives "the budget a", or "the budgets a and b".
    """
    formatter = _FactFormatter()
    parts = list(formatter.parse(template))
    needed = {field.partition(".")[0] for _, field, _, _ in parts if field}
    all_facts = [_with_objects(refusal) if "objects" in needed else refusal.facts for refusal in refusals]
    all_facts = [facts for facts in all_facts if all(facts.get(name) for name in needed)]
    if not all_facts:
        return ""
    words = []
    for literal, field, noun, _ in parts:
        words.append(literal)
        if field in _LONG_FACTS:
            words.append(formatter.format_field(all_facts[0][field], ""))
        elif field:
            values = (formatter.get_field(field, (), facts)[0] for facts in all_facts)
            names = (str(item) for value in values for item in (value if isinstance(value, list) else [value]))
            distinct = dict.fromkeys(names)
            words.append(f"the {noun}{'s' if len(distinct) > 1 else ''} " if noun else "")
            words.append(listed(distinct))
    return capitalized("".join(words))


def _with_objects(refusal: Refusal) -> Mapping[str, Fact]:
    """A pod among the facts is the one that stays, or one that it stays for."""
    return {"objects": [f"{each.kind} {each.key}" for each in refusal.objects if each.kind != "Pod"]}


def told_to_namespace(namespace: str, refusal: Refusal) -> tuple[str, str]:
    """The obstacle and the remedy, for a team that must learn nothing of other namespaces."""
    if refusal.confidential and refusal.confidential.namespace != namespace:
        return refusal.confidential.instead, ""
    facts = {name: _as_seen_from(namespace, fact) for name, fact in refusal.facts.items()}
    obstacle = _FactFormatter().vformat(refusal.template, (), facts)
    if refusal.remedy in (Remedy.NONE, Remedy.WAIT_FOR_TIME) or _awaits_a_look(refusal):
        return obstacle, ""
    if refusal.remedy in _REMEDIES:
        return obstacle, _FactFormatter().vformat(_REMEDIES[refusal.remedy], (), facts)
    return obstacle, row_of(refusal).action


def _as_seen_from(namespace: str, fact: object) -> object:
    if isinstance(fact, ObjectRef | Workload) and fact.namespace not in ("", namespace):
        # Templates name every kind but a pod's.
        return ObjectRef(fact.kind, "a pod of another namespace" if fact.kind == "Pod" else "of another namespace")
    if isinstance(fact, list) and all(isinstance(item, ObjectRef | Workload) for item in fact):
        return list(dict.fromkeys(_as_seen_from(namespace, item) for item in fact))
    return fact


class _FactFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.isalpha():
            return counted(value, format_spec)
        if not isinstance(value, list):
            return format(value, format_spec)
        if all(isinstance(item, RejectedNodes) for item in value):
            return _rejections(value)
        return listed(map(str, value))


def _rejections(groups: list[RejectedNodes]) -> str:
    parts = []
    for group in groups[:_MOST_CAUSES]:
        all_named = group.count == len(group.first_names)
        nodes = listed(group.first_names) if all_named else counted(group.count, "node")
        parts.append(f"{nodes}: {group.why}")
    if len(groups) > _MOST_CAUSES:
        parts.append("and more")
    return "; ".join(parts)
