"""Writes the files that follow from others: the CRDs, the kustomize base and components, and copies of the presets.

Run it with `make manifests`. It installs helm as the tests do, if there is none on the PATH.
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec
import yaml

from resettle.cluster.resources import policies, runs
from resettle.cluster.resources.records import PolicyStatus, RunRecord
from resettle.model.pod_moves import PodMoveSpec, PodMoveStatus
from resettle.moves import stores
from resettle.policy.openapi import spec_schema
from resettle.policy.schema import API_VERSION
from tests.support import binaries

HERE = Path(__file__).parent
GROUP, VERSION = API_VERSION.split("/")
COMPONENTS = {"surge": "surge", "steer": "steer", "drain-guard": "drainGuard"}  # Each has its value in the chart.

Schema = dict[str, Any]


def structural(record: type) -> Schema:
    """A record's JSON Schema as a CRD takes it: with no references, and with what may be null left optional."""
    whole = msgspec.json.schema(record)

    def flat(schema: Schema) -> Schema:
        if "anyOf" in schema:
            [only] = (each for each in schema["anyOf"] if each.get("type") != "null")
            return flat(only)
        if "$ref" in schema:
            schema = whole["$defs"][schema["$ref"].rpartition("/")[2]] | schema
        result = {key: schema[key] for key in ("description", "type", "format", "enum", "required") if schema.get(key)}
        result.setdefault("type", "string")
        if "properties" in schema:
            result["properties"] = {name: flat(each) for name, each in schema["properties"].items()}
        return result | {key: flat(schema[key]) for key in ("items", "additionalProperties") if key in schema}

    return flat(whole)


def column(name: str, kind: str, path: str, wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


def definition(
    kind: str, plural: str, short: str, about: str, fields: Schema, *, scope: str = "Cluster", **version: Any
) -> Schema:
    header = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    schema = {"description": about, "type": "object", "required": ["spec"], "properties": header | fields}
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "shortNames": [short]}
    # `kubectl get resettle` is for the platform team, and would show one namespace's moves of many.
    categories = {"categories": ["resettle"]} if scope == "Cluster" else {}
    served = {"name": VERSION, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}", "labels": {"app.kubernetes.io/name": "resettle"}},
        "spec": {
            "group": GROUP,
            "scope": scope,
            "names": names | categories,
            "versions": [served | version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def policy_definition() -> Schema:
    status = {"description": "What the operator has done with the policy."} | structural(PolicyStatus)
    status["properties"]["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    return definition(
        policies.KIND,
        policies.PLURAL,
        "dpol",
        "Says which misplaced pods resettle moves, and when.",
        {"spec": spec_schema(), "status": status},
        subresources={"status": {}},
        additionalPrinterColumns=[
            column("Schedule", "string", ".spec.schedule"),
            column("Time Zone", "string", ".spec.timeZone", wide=True),
            column("Suspend", "boolean", ".spec.suspend", wide=True),
            column("Dry Run", "boolean", ".spec.dryRun"),
            column("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
            column("State", "string", ".status.state"),
            column("Done", "integer", ".status.progress.done"),
            column("Under Way", "integer", ".status.progress.underWay"),
            column("Planned", "integer", ".status.progress.planned"),
            column("Last Run", "date", ".status.lastRun.startedAt"),
            column("Result", "string", ".status.lastRun.result"),
            column("Moves", "integer", ".status.lastRun.summary.moves"),
            column("Blocked", "integer", ".status.lastRun.summary.blocked"),
            # A date column shows an age, which a time to come does not have.
            column("Next Run", "string", ".status.nextRunTime"),
            column("Pending Run", "string", ".status.pendingRun.time", wide=True),
            column("Frozen Until", "string", ".status.freeze.until", wide=True),
            column("Age", "date", ".metadata.creationTimestamp"),
        ],
    )


def run_definition() -> Schema:
    policy = {"description": "The name of the DeschedulerPolicy.", "type": "string"}
    report = "The report, as `resettle plan -o json` prints it. `truncated` says whether its lists were cut to fit."
    return definition(
        runs.KIND,
        runs.PLURAL,
        "drun",
        "The record of one run of a DeschedulerPolicy. The operator writes it once, when the run has ended.",
        {
            "spec": {"description": "What was run.", "type": "object", "properties": {"policy": policy}},
            "status": {"description": "How the run went."} | structural(RunRecord),
            "report": {"description": report, "type": "object", "x-kubernetes-preserve-unknown-fields": True},
        },
        additionalPrinterColumns=[
            column("Policy", "string", ".spec.policy"),
            column("Trigger", "string", ".status.trigger"),
            column("Dry Run", "boolean", ".status.dryRun"),
            column("Result", "string", ".status.result"),
            column("Moves", "integer", ".status.summary.moves"),
            column("Blocked", "integer", ".status.summary.blocked"),
            column("Started", "date", ".status.startedAt"),
            column("Cause", "string", ".status.cause", wide=True),
            column("Message", "string", ".status.message", wide=True),
        ],
    )


def move_definition() -> Schema:
    return definition(
        stores.KIND,
        stores.PLURAL,
        "pmove",
        "The record of one pod's move. resettle stores it first, and acts on it, so only resettle may write it.",
        {
            "spec": structural(PodMoveSpec) | {"description": "Which pod is moved, and why."},
            "status": structural(PodMoveStatus) | {"description": "How the move goes."},
        },
        scope="Namespaced",
        additionalPrinterColumns=[
            column("Workload", "string", ".spec.workload"),
            column("Strategy", "string", ".spec.strategy"),
            column("Method", "string", ".spec.method"),
            column("From", "string", ".spec.from"),
            column("To", "string", ".status.node"),
            column("Phase", "string", ".status.phase"),
            column("Replacement", "string", ".status.replacement"),
            column("Age", "date", ".spec.startedAt"),
            column("Policy", "string", ".spec.policy", wide=True),
            column("Outcome", "string", ".status.outcome", wide=True),
            column("Helped", "boolean", ".status.helped", wide=True),
            column("Violation", "string", ".spec.violation", wide=True),
        ],
    )


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def definitions() -> dict[Path, str]:
    return {
        HERE / "chart" / "definitions" / f"{each['spec']['names']['plural']}.yaml": _heading("the Python models")
        + yaml.dump(each, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
        for each in (policy_definition(), run_definition(), move_definition())
    }


def base(helm: str) -> dict[Path, str]:
    return {HERE / "operator.yaml": _heading("the chart's defaults") + _rendered(helm)}


def components(helm: str) -> dict[Path, str]:
    files = {}
    for name, value in COMPONENTS.items():
        text = _rendered(helm, f"--set={value}.enabled=true", f"--show-only=templates/{name}.yaml")
        files[HERE / "components" / name / "rights.yaml"] = _heading(f"the chart's {name}.yaml") + _unlisted(text)
    return files


def _rendered(helm: str, *flags: str) -> str:
    command = [helm, "template", "resettle", str(HERE / "chart"), "--namespace=resettle", "--set=crds.install=false"]
    command.append("--set=image.repository=resettle")  # A kustomization gives the image of this name its registry.
    rendered = subprocess.run([*command, *flags], check=True, stdout=subprocess.PIPE, text=True).stdout
    return re.sub(r"^(# Source: .*)?\n", "", rendered, flags=re.MULTILINE).removeprefix("---\n")


def _unlisted(text: str) -> str:
    """Makes documents of the items of the List that ends the text. Parsing it would lose the comments."""
    before, items = re.split(r"---\napiVersion: v1\nkind: List\n.*?items:\n", text, flags=re.DOTALL)
    documents = re.sub(r"^  - ", "---\n    ", items, flags=re.MULTILINE)
    return before + re.sub(r"^    ", "", documents, flags=re.MULTILINE)


def presets() -> dict[Path, str]:
    """Neither an installed package nor a chart can read the `policies` folder."""
    folders = (HERE.parent / "controller" / "resettle" / "policy" / "presets", HERE / "chart" / "presets")
    files = sorted((HERE.parent / "policies").glob("*.yaml"))
    return {folder / file.name: file.read_text(encoding="utf-8") for folder in folders for file in files}


def _heading(source: str) -> str:
    return f"# Generated from {source} by `make manifests`. Do not edit.\n"


if __name__ == "__main__":
    try:
        program = binaries.find("helm")
    except binaries.Missing as missing:
        sys.exit(str(missing))
    for files in (definitions, presets, lambda: base(program), lambda: components(program)):
        for path, content in files().items():
            path.write_text(content, encoding="utf-8")
