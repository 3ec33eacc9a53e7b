import codecs
import json

import pytest
import yaml

from resettle.errors import InputError
from resettle.files.yaml_output import to_yaml
from resettle.policy.loading import load_policies, policy_from_object
from tests.policy.texts import HEADER, MINIMAL, STORED, load, refusal, spec_of

CLEAN = STORED.read_text()
PLAIN = yaml.safe_load(CLEAN)
EXPORTED = PLAIN | {
    "metadata": {
        "name": "everything",
        "uid": "7",
        "resourceVersion": "12",
        "generation": 3,
        "creationTimestamp": "2026-03-02T12:00:00Z",
        "managedFields": [{"fieldsV1": {"f:spec": {".": {}}}}],
        "annotations": {"note": "größer 😀"},
    },
    "status": {"conditions": [{"type": "Ready", "status": "True"}], "lastRun": None},
}
SAVED = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "code page": f"# größer\n{CLEAN}".encode("cp1252"),
    "non-ASCII comment": f"# 夜間 😀\n{CLEAN}",
    "empty documents": f"---\n# nothing\n---\n{CLEAN}\n...\n---\n",
    "no last newline": CLEAN.rstrip(),
    "JSON with tabs": json.dumps(PLAIN, indent="\t"),
    "JSON on one line": json.dumps(PLAIN, separators=(",", ":")),
    "exported": to_yaml([EXPORTED]),
    "exported as JSON": json.dumps(EXPORTED),
    "List": to_yaml([{"apiVersion": "v1", "kind": "List", "items": [EXPORTED], "metadata": {"resourceVersion": ""}}]),
    "array": json.dumps([PLAIN]),
    "among other objects": f"apiVersion: v1\nkind: Namespace\nmetadata: {{name: x}}\n---\n{CLEAN}",
    "appended JSON": '{"apiVersion": "v1", "kind": "Namespace"}\n' + json.dumps(PLAIN),
}


def test_a_policy_of_the_first_release_keeps_every_field():
    assert spec_of(CLEAN) == PLAIN["spec"]


@pytest.mark.parametrize("form", SAVED)
def test_the_way_a_file_was_saved_changes_nothing(form):
    assert load(SAVED[form]) == load(CLEAN)


def test_anchors_and_merge_keys():
    text = HEADER + (
        "  strategies:\n"
        "    nodeAffinity: &both {preferred: true, scope: &shop {namespaces: {include: [shop]}}}\n"
        "    podAffinity: {preferred: false, <<: *both}\n"
        "    podAntiAffinity: {<<: [{required: false}, {required: true}, *both]}\n"
        "    nodeTaints: {scope: *shop}\n"
    )
    shop = {"scope": {"namespaces": {"include": ["shop"]}}}
    assert spec_of(text)["strategies"] == {
        "nodeAffinity": shop | {"preferred": True},
        "podAffinity": shop,
        "podAntiAffinity": shop | {"required": False, "preferred": True},
        "nodeTaints": shop,
    }


def test_an_empty_section_is_as_if_absent_and_an_empty_strategy_is_on():
    text = "  strategies:\n    nodeTaints:\n  scope:\n    namespaces:\n      exclude:\n  protect: null\n  limits: ~\n"
    assert load(HEADER + text + "  dryRun:\n  schedule: null\n") == load(MINIMAL)


def test_a_policy_is_a_dry_run_on_request_unless_it_says():
    spec = load(MINIMAL).spec
    assert (spec.dry_run, spec.schedule) == (True, None)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("  dryrun: false", "6: spec.dryrun: unknown field. Did you mean dryRun?"),
        (
            "  scope:\n    namespaces:\n      exclud: [a]",
            "8: spec.scope.namespaces.exclud: unknown field. Did you mean",
        ),
        ("  protect:\n  minPodAge: 1h", "7: spec.minPodAge: unknown field. It belongs under spec.protect: check the"),
        ("scope: {namespaces: {include: [a]}}", "6: scope: unknown field. It belongs under spec:"),
        ("---\nprotect: {claims: true}", "7: has no kind."),
        ("  scope: {}\n  scope: {}", "7: the key scope appears twice."),
        (MINIMAL, "6: the key apiVersion appears twice. Is a line with --- missing"),
        ("  scope:\n\tpods: {}", "7: is indented with a tab."),
        (
            "  scope:\n    pods:\n      matchLabels: {a: no}",
            "8: spec.scope.pods.matchLabels.a: must be text, but no is",
        ),
        ("  scope: {pods: {matchLabels: {v: 1.10}}}", '1.10 is read as the number 1.1. Put it in quotes: "1.10".'),
        ("  scope: {pods: {matchLabels: {commit: 7e123}}}", "7e123 is read as the number"),
        ("  scope: {pods: {matchLabels: {a: y}}}", "y is read as the boolean true"),
        ("  scope: {pods: {matchLabels: {tier: }}}", "6: spec.scope.pods.matchLabels.tier: has no value."),
        ("  scope: {pods: {matchLabels: {a b: c}}}", '"a b" is not a label key'),
        ("  scope:\n    pods:\n      matchLabels:", "8: spec.scope.pods.matchLabels: has no value."),
        ("  scope:\n    namespaces:\n      include:", "8: spec.scope.namespaces.include: has no value."),
        ("  scope: {namespaces: {include: []}}", "6: spec.scope.namespaces.include: is empty."),
        ("  scope: {namespaces: {exclude: kube-system}}", 'must be a list, not the text "kube-system".'),
        ("  scope: {namespaces: {exclude: [kube-*]}}", 'exclude[0]: "kube-*" is not a namespace\'s name.'),
        (
            "  scope:\n    namespaces:\n      exclude:\n      - a\n      - b, c",
            '10: spec.scope.namespaces.exclude[1]: "b',
        ),
        ("  scope:\n    namespaces:\n      exclude:\n      -", "9: spec.scope.namespaces.exclude[0]: has no value."),
        ("  scope: {pods: {matchExpressions: [{key: a, operator: NotIn}]}}", "the operator NotIn takes one or more"),
        ("  scope: {pods: !legacy }", "6: the tag !legacy is not supported."),
        (
            "  scope:\n    namespaces: {exclude: [a,\n      b",
            "7: the quote or bracket here is never closed. Is the file",
        ),
        ('  schedule: "0 3 * *', "6: the quote or bracket here is never closed. Is the file cut off?"),
        ("  prot", "6: expected a key and a colon. Is the file cut off"),
        ("  protect: {claims: }", "6: spec.protect.claims: has no value."),
        ("  protect: {priorityThreshold: }", "6: spec.protect.priorityThreshold: has no value."),
        ('  protect: {claims: "true"}', 'must be true or false, not the text "true".'),
        ("  protect: {minPodAge: 5 min}", "'5 min' is not a duration such as"),
        ("  protect: {minPodAge: 300}", "300 is not a duration such as"),
        ("  protect: {minReplicas: 010}", 'must be a whole number, not the text "010".'),
        ("  protect: {localStorage: any}", 'must be Disk, Any, None or Data, not "any". Did you mean Any?'),
        ("  limits: {perRun: }", "6: spec.limits.perRun: has no value."),
        ("  limits: {perRun: -1}", "must be at least 0, not -1."),
        ("  limits: {maxUnreadyNodes: 200%}", 'maxUnreadyNodes: "200%" is not a count, or a percentage'),
        ("  limits: {maxUnreadyNodes: -1}", "maxUnreadyNodes: must be at least 0, not -1."),
        ("  schedule: */5 * * * *", "6: a value that starts with '*' needs quotes."),
        ("  schedule: @hourly", "6: a value that starts with '@' needs quotes."),
        ("  schedule: 61 * * * *", "6: spec.schedule: '61 * * * *' has a bad minute."),
        ("  timeZone: new york", "6: spec.timeZone: 'new york' is not a time zone such as America/New_York."),
        ("```", "6: is a Markdown fence."),
        ("  dryRun:\xa0false\n  suspend: true", "6: has a no-break space"),
        ("  // Later.\n  suspend: true", "6: a comment starts with #"),
        (
            "  profiles: [{name: a, strategies: {restarts: }}]",
            "6: spec.profiles[0].strategies.restarts.threshold: is req",
        ),
        ("  scope: {{ .Values.scope }}", "6: a key must be plain text. Is this a template"),
        ('  "\\e[2J": 1', "6: spec.\\x1b[2J: unknown field."),
        ("  # \x07", "6: has a control character"),
    ],
)
def test_a_mistake_is_told_with_its_line_field_and_cause(added, message):
    found = refusal(MINIMAL + added)
    assert found.startswith("p.yaml:")
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "p.yaml: is empty."),
        ('{"kind": "Snapshot", "items": []}', "p.yaml:1: is a snapshot of a cluster, which goes with --from."),
        ("apiVersion: v1\nkind: Pod", "p.yaml: has no DeschedulerPolicy, only Pod."),
        (HEADER, "p.yaml:4: spec: has no value."),
        (HEADER + "  strategies: {}", "p.yaml:4: spec: no strategy is on"),
        (MINIMAL.replace("v1alpha1", "v2"), "p.yaml:1: apiVersion: must be resettle.dev/v1alpha1"),
        (MINIMAL.replace("DeschedulerPolicy", "DeschedularPolicy"), "p.yaml:2: kind: must be DeschedulerPolicy"),
        (MINIMAL.replace("given", "Given"), 'p.yaml:3: metadata.name: "Given" is not an object\'s name'),
        (f"{MINIMAL}---\n{MINIMAL}", "p.yaml:7: a second policy is named given."),
        ("apiVersion: v1\nitems:\n- kind: DeschedulerPolicy", "p.yaml:1: has items, but no kind: List."),
        ('{"kind": "DeschedulerPolicy",\n"kind": "Pod"}', "p.yaml:2: the key kind appears twice."),
    ],
)
def test_a_file_that_holds_no_usable_policy(text, message):
    assert refusal(text).startswith(message)


def test_json_that_is_cut_off_anywhere_is_refused():
    text = json.dumps(yaml.safe_load(MINIMAL + "  protect: {claims: true, minReplicas: 12}"), indent=1)
    assert all("cut off" in refusal(text[:end]) for end in range(1, len(text)))


def test_all_mistakes_are_told_in_the_order_of_their_lines():
    found = refusal(MINIMAL + "  limits: {perRun: x}\n  suspend: 1\n")
    assert [line.split(": ")[:2] for line in found.splitlines()] == [
        ["p.yaml:6", "spec.limits.perRun"],
        ["p.yaml:7", "spec.suspend"],
    ]


def test_a_password_in_an_address_is_refused_and_not_repeated():
    found = refusal(MINIMAL + "  prometheus: {url: 'https://me:hunter2@prometheus.example'}")
    assert "spec.prometheus.url: this is not an http or https address" in found
    assert "hunter2" not in found


def test_a_file_may_hold_several_policies():
    text = f"{MINIMAL}---\n{MINIMAL.replace('given', 'other')}"
    assert [policy.name for policy in load_policies(text, "p.yaml")] == ["given", "other"]


def applied(stored, last):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": last})}
    return yaml.safe_load(HEADER) | {"metadata": {"name": "given", "annotations": annotations}, "spec": stored}


def test_an_edit_wins_over_what_was_last_applied():
    last = {"strategies": {"nodeTaints": None, "duplicates": {}}, "dryRun": False, "limits": {"perRun": None}}
    spec = policy_from_object(applied({"strategies": {}, "dryRun": True}, last)).spec
    assert (list(spec.strategies.enabled()), spec.dry_run) == (["nodeTaints"], True)


def test_a_misspelt_protection_that_the_server_dropped_still_makes_the_policy_invalid():
    on = {"strategies": {"nodeTaints": {}}}
    with pytest.raises(InputError, match=r"^spec\.protect\.claim: unknown field\. Did you mean claims\?$"):
        policy_from_object(applied(on | {"protect": {}}, on | {"protect": {"claim": True}}))
