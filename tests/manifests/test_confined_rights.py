"""The rights of surge and steer: off by default, and confined by their policies on the real API server.

Each change is a row of a table and not a test of its own, so that all of them share one set-up of the cluster.
"""

import os
import shutil
import subprocess

import pytest
import yaml

from manifests import generate
from tests.manifests.charts import CHART, helm, rendered
from tests.manifests.test_chart import rights
from tests.operator.harness import ACCOUNT, MANIFESTS, UNSCHEDULED, shipped, wait_confined
from tests.support import binaries
from tests.support.admin import Admin, ApiError, path_of
from tests.support.objects import item, merged, taint
from tests.support.processes import until

HASH, COST = "pod-template-hash", "controller.kubernetes.io/pod-deletion-cost"
DETACHED, HASH_TAKEN = "pod-template-hash.resettle.dev/detached", "resettle.dev/detached"
FROM, UNTIL = "resettle.dev/detached-from", "resettle.dev/detached-until"
OUR_COST = "-2147483641"
REPLICA_SET = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "uid": "uid-1", "controller": True}
RELEASED = REPLICA_SET | {"controller": False}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "uid-3", "controller": True}
BYSTANDER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "uid": "uid-2"}
ALLOWED = "allowed"
NO_RIGHT = "cannot patch resource"


def meta(**fields):
    return {"metadata": fields}


def labels(changes):
    return meta(labels=changes)


def annotations(changes):
    return meta(annotations=changes)


def owners(*references):
    return meta(ownerReferences=list(references))


def taints(*texts):
    return {"spec": {"taints": [taint(text) for text in texts]}}


def together(*patches):
    """Unlike `merged`, it keeps the nulls."""
    fields = {}
    for patch in patches:
        for name, value in patch["metadata"].items():
            fields[name] = fields.get(name, {}) | value if isinstance(value, dict) else value
    return meta(**fields)


MARK = meta(labels={DETACHED: "abc"}, annotations={FROM: "web-abc/uid-1", UNTIL: "2026-01-02T03:04:05Z"})
DETACH = together(MARK, owners(RELEASED, DEPLOYMENT))
RESTORE = owners(REPLICA_SET)
CLEAR = meta(labels={DETACHED: None, HASH_TAKEN: None}, annotations={FROM: None, UNTIL: None})
# Release 3355c25 detached a pod by taking its hash away.
TAKE_HASH = together(MARK, labels({HASH: None, DETACHED: None, HASH_TAKEN: "abc"}))

# How each pod differs from an ordinary pod of a Deployment.
PODS = {
    "owned": meta(),
    "plain": meta(labels={"app": None}, annotations=None, finalizers=None),
    "shared": owners(BYSTANDER, REPLICA_SET),
    "blocking": owners(REPLICA_SET | {"blockOwnerDeletion": True}),
    "detached": DETACH,
    "detached-shared": together(DETACH, owners(BYSTANDER, RELEASED, DEPLOYMENT)),
    "unmarked": owners(RELEASED, DEPLOYMENT),
    "restored": MARK,
    "unadopted": together(MARK, owners()),
    "hash-taken": together(TAKE_HASH, owners()),
    "hash-back": together(TAKE_HASH, labels({HASH: "abc"})),
    "bare": owners(),
    "hashless": labels({HASH: None}),
    "stateful": owners(REPLICA_SET | {"kind": "StatefulSet"}),
    "lookalike": owners(REPLICA_SET | {"apiVersion": "example.com/v1"}),
    "uncontrolled": owners(RELEASED),
    "cheapest": annotations({COST: OUR_COST}),
    "costly": annotations({COST: "10"}),
}
# By what must come of them, which is ALLOWED or a part of the refusal: the pod, and the patch.
POD_CHANGES = {
    ALLOWED: {
        "detach": ("owned", DETACH),
        "detach a pod with no other metadata": ("plain", DETACH),
        "detach beside another owner": ("shared", together(DETACH, owners(BYSTANDER, RELEASED, DEPLOYMENT))),
        "detach a pod that blocks its owner's deletion": (
            "blocking",
            together(DETACH, owners(RELEASED | {"blockOwnerDeletion": True}, DEPLOYMENT)),
        ),
        "detach, with a finer time": ("owned", together(DETACH, annotations({UNTIL: "2026-01-02T03:04:05.5+00:00"}))),
        "detach again before clearing": ("restored", together(DETACH, annotations({UNTIL: "2027-01-02T03:04:05Z"}))),
        "repeat a detach": ("detached", DETACH),
        "restore": ("detached", RESTORE),
        "restore beside another owner": ("detached-shared", owners(BYSTANDER, REPLICA_SET)),
        "leave it to a ReplicaSet that was made anew": ("detached", owners()),
        "repeat a restore": ("restored", RESTORE),
        "clear": ("restored", CLEAR),
        "clear before adoption": ("unadopted", CLEAR),
        "repeat a clear": ("owned", CLEAR),
        "give the hash back": ("hash-taken", labels({HASH: "abc"})),
        "clear once the hash is back": ("hash-back", CLEAR),
        "add the cost": ("owned", annotations({COST: OUR_COST})),
        "add the cost as the first annotation": ("plain", annotations({COST: OUR_COST})),
        "remove the cost": ("cheapest", annotations({COST: None})),
    },
    "may not change a pod's spec": {
        "image": ("owned", {"spec": {"containers": [{"name": "main", "image": "example.invalid/app:2"}]}}),
        "deadline": ("owned", {"spec": {"activeDeadlineSeconds": 1}}),
        "deadline while detaching": ("owned", DETACH | {"spec": {"activeDeadlineSeconds": 1}}),
    },
    "finalizers or other metadata": {
        "add a finalizer": ("plain", meta(finalizers=["example.com/other"])),
        "remove a finalizer": ("owned", meta(finalizers=None)),
        "generateName": ("owned", meta(generateName="other-")),
    },
    "no label of a pod but": {
        "add a label": ("owned", labels({"tier": "front"})),
        "add an empty label": ("owned", labels({"tier": ""})),
        "change a label": ("owned", labels({"app": "other"})),
        "remove a label": ("owned", labels({"app": None})),
        "remove all labels": ("owned", labels(None)),
        "remove a label while detaching": ("owned", together(DETACH, labels({"app": None}))),
    },
    "no annotation of a pod but": {
        "add an annotation": ("owned", annotations({"resettle.dev/other": "1"})),
        "change an annotation": ("owned", annotations({"team": "other"})),
        "remove an annotation": ("owned", annotations({"team": None})),
    },
    "may set pod-template-hash only": {
        "change the hash": ("owned", labels({HASH: "xyz"})),
        "take the hash": ("owned", TAKE_HASH),
        "give a wrong hash back": ("hash-taken", labels({HASH: "xyz"})),
        "give a wrong hash back with its mark": ("hash-taken", labels({HASH: "xyz", HASH_TAKEN: "xyz"})),
        "give a hash to a pod that had none": ("hashless", labels({HASH: "abc"})),
    },
    "change a pod's owners only": {
        "remove the owner": ("owned", owners()),
        "release with no new controller": ("owned", together(MARK, owners(RELEASED))),
        "change the owner": ("owned", owners(REPLICA_SET | {"uid": "uid-9"})),
        "add an owner": ("owned", owners(REPLICA_SET, BYSTANDER)),
        "own a bare pod": ("bare", owners(REPLICA_SET)),
        "own a pod that waits for adoption": ("unadopted", owners(REPLICA_SET)),
        "restore a pod that has no marks": ("unmarked", RESTORE),
        "change a detached pod's Deployment": ("detached", owners(RELEASED, DEPLOYMENT | {"uid": "uid-9"})),
        "take a detached pod's ReplicaSet away": ("detached", owners(DEPLOYMENT)),
        "detach to another kind": ("owned", together(DETACH, owners(RELEASED, DEPLOYMENT | {"kind": "StatefulSet"}))),
    }
    | {f"detach the {name} pod": (name, DETACH) for name in ("bare", "stateful", "lookalike", "uncontrolled")},
    "make its ReplicaSet's Deployment the controller": {
        title: (name, together(DETACH, owners(*references)))
        for title, (name, *references) in {
            "detach and drop the ReplicaSet": ("owned", DEPLOYMENT),
            "detach and change the ReplicaSet": ("owned", RELEASED | {"uid": "uid-9"}, DEPLOYMENT),
            "detach to another Deployment": ("owned", RELEASED, DEPLOYMENT | {"name": "other"}),
            "detach and block its deletion": ("owned", RELEASED, DEPLOYMENT | {"blockOwnerDeletion": True}),
            "detach and add an owner": ("owned", RELEASED, DEPLOYMENT, BYSTANDER),
            "detach and drop another owner": ("shared", RELEASED, DEPLOYMENT),
            "detach a pod with no hash": ("hashless", RELEASED, DEPLOYMENT),
        }.items()
    },
    "must record its hash, its ReplicaSet and a deadline": {
        "detach with no marks": ("owned", owners(RELEASED, DEPLOYMENT)),
        "detach with no hash": ("owned", together(DETACH, labels({DETACHED: None}))),
        "detach with a wrong hash": ("owned", together(DETACH, labels({DETACHED: "xyz"}))),
        "detach with the earlier label": ("owned", together(DETACH, labels({HASH_TAKEN: "xyz"}))),
        "detach with no owner": ("owned", together(DETACH, annotations({FROM: None}))),
        "detach with a wrong name": ("owned", together(DETACH, annotations({FROM: "other/uid-1"}))),
        "detach with a wrong uid": ("owned", together(DETACH, annotations({FROM: "web-abc/uid-9"}))),
        "detach with no deadline": ("owned", together(DETACH, annotations({UNTIL: None}))),
        "detach with a wrong deadline": ("owned", together(DETACH, annotations({UNTIL: "never"}))),
    },
    "back only to the ReplicaSet that it came from": {
        "restore in place of another owner": ("detached-shared", RESTORE),
        "restore with one more owner": ("detached", owners(BYSTANDER, REPLICA_SET)),
    }
    | {
        f"restore with another {field}": ("detached", owners(REPLICA_SET | {field: value}))
        for field, value in {
            "apiVersion": "example.com/v1",
            "kind": "StatefulSet",
            "name": "other",
            "uid": "uid-9",
            "blockOwnerDeletion": True,
        }.items()
    },
    "write its marks only as it detaches": {
        "mark without detaching": ("owned", MARK),
        "change the recorded hash": ("detached", labels({DETACHED: "xyz"})),
        "change the recorded owner": ("detached", annotations({FROM: "other/uid-9"})),
        "put the deadline off": ("detached", annotations({UNTIL: "2027-01-02T03:04:05Z"})),
        "clear a detached pod": ("detached", CLEAR),
        "clear a pod that lacks its hash": ("hash-taken", CLEAR),
        "clear one mark": ("restored", labels({DETACHED: None})),
        "restore and clear at once": ("detached", together(RESTORE, CLEAR)),
    },
    "only add or remove the deletion cost": {
        "add another cost": ("owned", annotations({COST: "5"})),
        "change our cost": ("cheapest", annotations({COST: "5"})),
        "replace a user's cost": ("costly", annotations({COST: OUR_COST})),
        "remove a user's cost": ("costly", annotations({COST: None})),
        "add the cost with no ReplicaSet": ("stateful", annotations({COST: OUR_COST})),
    },
}

OURS, RENEWED = (f"resettle.dev/steering={seconds}:PreferNoSchedule" for seconds in (1700000000, 1700000060))
THEIRS, NOT_OURS = "dedicated=db:NoSchedule", "resettle.dev/steering=1:NoSchedule"
TIMED = taint("lost:NoExecute") | {"timeAdded": "2026-01-02T03:04:05Z"}
NODES = {
    "clean": {},
    "steered": taints(OURS),
    "tainted": taints(THEIRS),
    "both": taints(OURS, THEIRS),
    "timed": {"spec": {"taints": [TIMED]}},
    "odd": taints(NOT_OURS),
    "cordoned": {"spec": {"unschedulable": True}},
}
NODE_CHANGES = {
    ALLOWED: {
        "taint": ("clean", taints(OURS)),
        "taint beside another": ("tainted", taints(THEIRS, OURS)),
        "taint beside one with a time": ("timed", {"spec": {"taints": [TIMED, taint(OURS)]}}),
        "taint beside another's use of our key": ("odd", taints(NOT_OURS, OURS)),
        "taint a cordoned node": ("cordoned", taints(OURS)),
        "renew": ("steered", taints(RENEWED)),
        "renew and move to the end": ("both", taints(THEIRS, RENEWED)),
        "untaint to an empty list": ("steered", taints()),
        "untaint to null": ("steered", {"spec": {"taints": None}}),
        "untaint beside another": ("both", taints(THEIRS)),
    },
    "nothing in a node's spec but": {
        "cordon": ("clean", {"spec": {"unschedulable": True}}),
        "cordon while tainting": ("clean", merged(taints(OURS), {"spec": {"unschedulable": True}})),
        "uncordon": ("cordoned", {"spec": {"unschedulable": None}}),
        "podCIDR": ("clean", {"spec": {"podCIDR": "10.1.0.0/24", "podCIDRs": ["10.1.0.0/24"]}}),
        "providerID": ("clean", {"spec": {"providerID": "example://other"}}),
    },
    "a node's labels, annotations or other metadata": {
        "add a label": ("clean", labels({"tier": "front"})),
        "change a label": ("clean", labels({"pool": "other"})),
        "remove a label": ("clean", labels({"pool": None})),
        "label while tainting": ("clean", labels({"tier": "front"}) | taints(OURS)),
        "annotate": ("clean", annotations({"team": "other"})),
        "add a finalizer": ("clean", meta(finalizers=["example.com/other"])),
        "add an owner": ("clean", owners(BYSTANDER)),
    },
    "must have the effect PreferNoSchedule": {
        "our key with NoSchedule": ("clean", taints(NOT_OURS)),
        "our key with NoExecute": ("steered", taints("resettle.dev/steering=1700000000:NoExecute")),
        "our key twice": ("steered", taints(OURS, NOT_OURS)),
        "our key with no value": ("clean", taints("resettle.dev/steering:PreferNoSchedule")),
        "our key with a word": ("clean", taints("resettle.dev/steering=soon:PreferNoSchedule")),
        "our key with a timeAdded": ("clean", {"spec": {"taints": [TIMED | taint(OURS)]}}),
    },
    "any taint but": {
        "add a hard taint": ("clean", taints("other:NoExecute")),
        "add a soft taint": ("clean", taints("other:PreferNoSchedule")),
        "add a taint with ours": ("clean", taints(OURS, THEIRS)),
        "change a taint's value": ("tainted", taints("dedicated=web:NoSchedule")),
        "change a taint's effect": ("tainted", taints("dedicated=db:NoExecute")),
        "drop a taint's time": ("timed", taints("lost:NoExecute")),
        "replace a taint with ours": ("tainted", taints(OURS)),
        "remove all taints": ("both", {"spec": {"taints": None}}),
        "remove another's use of our key": ("odd", taints()),
    },
}


def pod(name):
    ordinary = meta(
        labels={"app": "web", HASH: "abc"},
        annotations={"team": "shop"},
        finalizers=["example.com/keep"],
        ownerReferences=[REPLICA_SET],
    )
    return merged(merged(item("v1", "Pod", name, "default", spec=UNSCHEDULED), ordinary), PODS[name])


def node(name):
    return merged(merged(item("v1", "Node", name), labels({"pool": "main"})), NODES[name])


def client(plane, namespace="resettle", account="resettle"):
    return Admin(plane.url, plane.certificate, plane.token(namespace, account))


def answer(sender, path, patch, content_type=None):
    """ALLOWED, or the refusal. As a dry run the patch passes through admission, and changes nothing."""
    try:
        sender.call("PATCH", f"{path}?dryRun=All&fieldManager=test", patch, content_type)
    except ApiError as error:
        return str(error) if error.status == 403 else f"failed with {error.status}"
    return ALLOWED


def surprises(sender, objects, changes, precondition):
    """The answers that are not as the table says."""
    found = {}
    for expected, rows in changes.items():
        for title, (name, patch) in rows.items():
            target = objects[name]
            metadata = patch.get("metadata", {}) | {precondition: target["metadata"][precondition]}
            said = answer(sender, path_of(target), patch | {"metadata": metadata})
            if expected not in said or (expected == ALLOWED) != (said == ALLOWED):
                found[title] = said
    return found


def grant_patch(plane, namespace, account):
    """Makes a ServiceAccount with the same ClusterRoles, and returns its client."""
    plane.create(item("v1", "ServiceAccount", account, namespace))
    for name in generate.COMPONENTS:
        binding = item("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", f"{namespace}-{account}-{name}")
        binding["roleRef"] = {"kind": "ClusterRole", "name": f"resettle-{name}"}
        plane.create(binding | {"subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]})
    return client(plane, namespace, account)


def test_the_operator_s_token_can_make_the_needed_changes_and_no_other(site, plane):
    site.install(crds=False)
    pods = {name: plane.create(pod(name)) for name in PODS}
    nodes = {name: plane.create(node(name)) for name in NODES}
    a_pod, a_node, operator = path_of(pods["owned"]), path_of(nodes["clean"]), client(plane)
    relabel = labels({"tier": "front"})

    # The default installation.
    assert NO_RIGHT in answer(operator, a_pod, DETACH)
    assert NO_RIGHT in answer(operator, a_node, taints(OURS))

    site.install_components(["surge", "steer"])
    assert len(site.forbidden()) <= 2, "The harness's own requests must not count as the operator's."
    assert surprises(operator, pods, POD_CHANGES, "uid") == {}
    assert surprises(operator, nodes, NODE_CHANGES, "resourceVersion") == {}
    assert operator.items("/apis/autoscaling/v2/horizontalpodautoscalers") == []

    # Other kinds of patch, and subresources.
    for path, given in ((a_pod, item("v1", "Pod", "owned")), (a_node, item("v1", "Node", "clean"))):
        for content_type, patch in {
            "application/json-patch+json": [{"op": "add", "path": "/metadata/labels/tier", "value": "front"}],
            "application/strategic-merge-patch+json": relabel,
            "application/apply-patch+yaml": merged(given, relabel),
        }.items():
            assert "label" in answer(operator, path, patch, content_type).partition("denied request")[2]
        assert NO_RIGHT in answer(operator, f"{path}/status", relabel)
    assert NO_RIGHT in answer(operator, f"{a_pod}/ephemeralcontainers", relabel)

    # Other users, of whom one shares the account's name and one its namespace.
    for other in (plane, grant_patch(plane, "default", "resettle"), grant_patch(plane, "resettle", "resettle-2")):
        for path in (a_pod, a_node):
            assert settled_answer(other, path, relabel) == ALLOWED

    # In earnest: a move that is taken back leaves no trace.
    for patch in (DETACH, RESTORE, CLEAR):
        after = operator.call("PATCH", a_pod, patch)["metadata"]
    assert (after["labels"], after["annotations"]) == ({"app": "web", HASH: "abc"}, {"team": "shop"})


def settled_answer(sender, path, patch):
    """The first answer after the API server has seen the sender's new right."""
    until(lambda: NO_RIGHT not in answer(sender, path, patch), "the right to be granted")
    return answer(sender, path, patch)


def test_helm_grants_and_takes_away_each_right_in_the_release_s_namespace(plane):
    plane.create(item("v1", "Namespace", "tools"))
    a_pod, a_node = path_of(plane.create(pod("owned"))), path_of(plane.create(node("clean")))

    def release(values):
        flags = [f"--kubeconfig={plane.kubeconfig()}", "--namespace=tools", "--set=crds.install=false,replicas=0"]
        done = helm("upgrade", "--install", "resettle", CHART, *flags, f"--set={values}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "resettle undo" in release("surge.enabled=true,steer.enabled=true")
    operator = client(plane, "tools")
    for name in ("surge", "steer"):
        wait_confined(plane, name, "system:serviceaccount:tools:resettle")
    assert (answer(operator, a_pod, DETACH), answer(operator, a_node, taints(OURS))) == (ALLOWED, ALLOWED)

    assert "resettle undo" not in release("surge.enabled=false,steer.enabled=false")
    until(lambda: NO_RIGHT in answer(operator, a_pod, DETACH), "the right on pods to be gone")
    until(lambda: NO_RIGHT in answer(operator, a_node, taints(OURS)), "the right on nodes to be gone")
    assert not plane.call("GET", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies").get("items")


def test_helm_binds_no_right_if_the_api_server_rejects_its_policy(plane, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    template = chart / "templates/surge.yaml"
    template.write_text(template.read_text().replace("object.spec == oldObject.spec", "unknownFunction()"))
    flags = [f"--kubeconfig={plane.kubeconfig()}", "--namespace=default", "--set=crds.install=false,surge.enabled=true"]
    # The install fails, so the second command is an upgrade.
    for command in ("install", "upgrade"):
        done = helm(command, "resettle", chart, *flags)
        assert done.returncode and "resettle-trial-surge" in done.stderr and "unknownFunction" in done.stderr
        assert plane.find("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/resettle-surge") is None


@pytest.mark.parametrize(
    ("name", "gained"),
    [
        (
            "surge",
            {("", "pods", "patch")}
            | {("autoscaling", "horizontalpodautoscalers", verb) for verb in ("get", "list", "watch")},
        ),
        ("steer", {("", "nodes", "patch")}),
    ],
)
def test_a_feature_adds_only_its_own_rights_and_binds_them_after_its_policy(name, gained):
    objects = rendered("--set=crds.install=false", f"--set={name}.enabled=true")
    assert rights(objects) ^ rights(shipped()) == gained
    # Helm prints them in the order in which it creates them.
    added = [each for each in objects if each not in shipped()]
    kinds = ["ClusterRole", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ClusterRoleBinding"]
    assert [each["kind"] for each in added] == kinds
    # Argo CD goes by sync wave, and within a wave it creates a ClusterRoleBinding first.
    waves = [int(each["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave", 0)) for each in added]
    assert waves == [0, -1, -1, 0]
    assert added == shipped(name), "Run `make manifests`."
    assert (added[1]["spec"]["failurePolicy"], added[2]["spec"]["validationActions"]) == ("Fail", ["Deny"])


def test_the_components_are_what_the_chart_gives():
    for path, content in generate.components(binaries.tool("helm")).items():
        assert list(yaml.safe_load_all(path.read_text())) == list(yaml.safe_load_all(content)), "Run `make manifests`."


@pytest.mark.parametrize("name", generate.COMPONENTS.values())
def test_report_only_does_not_go_with_a_feature(name):
    done = helm("template", "resettle", CHART, f"--set=reportOnly=true,{name}.enabled=true")
    assert done.returncode and f"reportOnly and {name}.enabled cannot both be true" in done.stderr


@pytest.mark.parametrize(
    ("fields", "user"),
    [
        ({}, ACCOUNT),
        ({"namespace": "tools", "transformers": ["{}/follow-namespace"]}, "system:serviceaccount:tools:resettle"),
        # In these two the right stays with an account that does not exist, and the operator has none.
        ({"namespace": "tools"}, ACCOUNT),
        ({"namePrefix": "our-"}, ACCOUNT),
    ],
    ids=["plain", "namespace followed", "namespace", "prefix"],
)
def test_an_overlay_never_parts_a_right_from_its_policy(tmp_path, fields, user):
    overlay = {"resources": ["{}"], "components": ["{}/components/drain-guard", "{}/components/steer"]} | fields
    (tmp_path / "kustomization.yaml").write_text(yaml.dump(overlay).replace("{}", os.path.relpath(MANIFESTS, tmp_path)))
    command = [binaries.tool("kubectl"), "kustomize", f"--kubeconfig={os.devnull}", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    built = list(yaml.load_all(done.stdout, yaml.CSafeLoader))

    for name in generate.COMPONENTS:
        own = {each["kind"]: each for each in built if each["metadata"]["name"].endswith(f"resettle-{name}")}
        [subject] = own["ClusterRoleBinding"]["subjects"]
        [match] = own["ValidatingAdmissionPolicy"]["spec"]["matchConditions"]
        assert (subject["kind"], subject["name"]) == ("User", user)
        assert match["expression"] == f'request.userInfo.username == "{user}"'
        bound = own["ValidatingAdmissionPolicyBinding"]["spec"]["policyName"]
        assert bound == own["ValidatingAdmissionPolicy"]["metadata"]["name"]
    [webhook] = own["ValidatingWebhookConfiguration"]["webhooks"]
    service = {key: own["Service"]["metadata"][key] for key in ("namespace", "name")}
    assert webhook["clientConfig"] == {"service": service}


def test_the_drain_guard_s_component_gives_what_its_chart_value_does(tmp_path):
    overlay = {"resources": ["{}"], "components": ["{}/components/drain-guard"]}
    (tmp_path / "kustomization.yaml").write_text(yaml.dump(overlay).replace("{}", os.path.relpath(MANIFESTS, tmp_path)))
    command = [binaries.tool("kubectl"), "kustomize", f"--kubeconfig={os.devnull}", tmp_path]
    built = list(yaml.load_all(subprocess.run(command, capture_output=True, check=True).stdout, yaml.CSafeLoader))
    objects = rendered("--set=crds.install=false,drainGuard.enabled=true")
    assert [each for each in objects if each not in built] == []
    assert {each["kind"] for each in built if each not in objects} == {"Namespace", "CustomResourceDefinition"}

    assert [each["spec"]["replicas"] for each in objects if each["kind"] == "Deployment"] == [2]
    webhooks = {("admissionregistration.k8s.io", "validatingwebhookconfigurations", verb) for verb in ("get", "patch")}
    with_surge = rights(rendered("--set=surge.enabled=true"))
    assert rights(objects) ^ with_surge == webhooks
