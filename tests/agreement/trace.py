"""What kube-scheduler's log says that it did, attempt by attempt."""

import re

import msgspec

# Makes it log each attempt, every plugin's score for every node, and the node of a pod that waits for a volume.
LOG_FLAG = "--vmodule=schedule_one=10,binder=4"
_LINE = re.compile(r'\] "([^"]+)"(.*)')
_FIELD = re.compile(r' (\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))')


class Attempt(msgspec.Struct):
    pod: str
    node: str | None = None
    refusal: str | None = None
    # Weighted, by plugin and node. Empty unless two nodes or more were feasible.
    scores: dict[str, dict[str, int]] = {}

    @property
    def decided(self):
        return bool(self.node or self.refusal)

    @property
    def feasible(self):
        """In a large cluster, only those that the scheduler looked at."""
        return {node for points in self.scores.values() for node in points} or ({self.node} - {None})


def read_attempts(lines, pods):
    """Reads until each of the pods has had an answer. Of a pod's repeated refusals, only the first is kept.

    Scheduling is serial, so each attempt saw the placements of all before it. Binding is not, so a node is logged late.
    """
    attempts = []
    latest = {}
    unanswered = set(pods)
    others = []
    for line in lines:
        found = _LINE.search(line)
        fields = {name: quoted or bare for name, quoted, bare in _FIELD.findall(found[2])} if found else {}
        if "pod" not in fields:
            others.append(line)
            continue
        pod = fields["pod"]
        match found[1]:
            case "Attempting to schedule pod":
                latest[pod] = Attempt(pod)
                if unanswered:
                    attempts.append(latest[pod])
                unanswered.discard(pod)
            case "Plugin scored node for pod":
                latest[pod].scores.setdefault(fields["plugin"], {})[fields["node"]] = int(fields["score"])
            case "Successfully bound pod to node" | "AssumePodVolumes":
                latest[pod].node = fields["node"]
            case "Unable to schedule pod; no fit; waiting":
                latest[pod].refusal = fields["err"]
            case "Error scheduling pod; retrying":
                raise RuntimeError(f"kube-scheduler failed, which spoils the comparison: {line}")
        if not unanswered and all(attempt.decided for attempt in attempts):
            first = {attempt.pod: attempt for attempt in reversed(attempts)}
            return [attempt for attempt in attempts if attempt.node or first[attempt.pod] is attempt]
    waiting = sorted(unanswered | {attempt.pod for attempt in attempts if not attempt.decided})
    raise RuntimeError(f"kube-scheduler gave no answer for {waiting}:\n{''.join(others[-20:])}")
