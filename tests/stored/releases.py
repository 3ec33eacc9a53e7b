"""Puts what a release has stored back into a cluster, and upgrades that release's installation."""

import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tests.manifests.charts import release
from tests.operator.harness import POLICIES, RUNS
from tests.support.objects import merged

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_LISTS = {"Pod": "/api/v1/pods"} | {
    kind: f"/apis/apps/v1/{kind.lower()}s" for kind in ("Deployment", "ReplicaSet", "StatefulSet")
}


def stored_by(commit, name):
    return json.loads(path_of(commit, f"{name}.json").read_text())


def path_of(commit, name):
    return Path(__file__).parent / commit / name


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def holds(whole, part):
    """Whether nothing of `part` is lost or changed. A later release may add fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def just_written(value, written_at):
    """The same, with every time moved on as if it had been written now. Otherwise its back-offs would be over."""
    shift = datetime.now(UTC).replace(microsecond=0) - datetime.fromisoformat(written_at)

    def shifted(match):
        return (datetime.fromisoformat(match[0]) + shift).isoformat()

    return json.loads(_TIME.sub(shifted, json.dumps(value)))


def with_uids_of(plane, captured):
    """The same, with the UIDs that the objects of the same names have in this cluster."""
    text = json.dumps(captured)
    for kind, path in _LISTS.items():
        for each in plane.items(path):
            if old := captured["uids"].get(f"{kind}/{each['metadata']['name']}"):
                text = text.replace(old, each["metadata"]["uid"])
    return json.loads(text)


def created(plane, body, **metadata):
    assigned = dict.fromkeys(["uid", "resourceVersion", "managedFields", "creationTimestamp"])
    return plane.create(merged(body, {"metadata": assigned | metadata}))


def restore_policy(plane, policy, run):
    uid = created(plane, policy)["metadata"]["uid"]
    # The stored time lies in the past, and would start a scheduled run.
    plane.call("PATCH", f"{POLICIES}/nightly/status", {"status": merged(policy["status"], {"nextRunTime": None})})
    owner = run["metadata"]["ownerReferences"][0] | {"uid": uid}
    created(plane, run, ownerReferences=[owner], labels={"resettle.dev/policy-uid": uid})


def manifests_of(commit, folder):
    shutil.unpack_archive(path_of(commit, "manifests.tar.gz"), folder, filter="data")
    return folder / "manifests"


def apply(site, how, manifests, *flags):
    if how == "kustomize":
        site.kubectl("apply", "--kustomize", manifests)
    else:
        release(site.plane, "upgrade", manifests / "chart", "--install", "--create-namespace", *flags)
    site.wait_served(POLICIES, RUNS)
