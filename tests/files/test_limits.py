"""Input past a limit is refused by a process that has little memory and processor time."""

import json
import subprocess
import sys

import pytest

from resettle.errors import InputError
from resettle.files import limits
from resettle.files.documents import read_documents
from resettle.policy.loading import load_policies

READER = """
import resource, sys
from resettle.cli.inputs import read_cluster_files, read_policy
from resettle.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[2:]:
    try:
        read_policy(path) if sys.argv[1] == "policy" else read_cluster_files([path])
    except InputError as error:
        print(str(error).splitlines()[0])
"""
DEEP, ALIASES = "deeper than the limit of 100 levels", "aliases expand to more than the limit of 200,000 values"


def doubling(form):
    return "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.replace('A', f'*a{n}')}\n" for n in range(45))


PAST_A_LIMIT = [
    (doubling("[A, A]"), ALIASES),
    (doubling("{<<: [A, A]}"), ALIASES),
    ("a: &a [*a]", "refers to no anchor that ends before it"),
    ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)), DEEP),
    ("a: " + "[" * 1_000_000, DEEP),
    ("- " * 1_000_000, DEEP),
    ('{"a":' * 200_000 + "1" + "}" * 200_000, DEEP),
    ("a: [" + "1," * 600_000 + "]", "more than the limit of 500,000 values"),
    (f"a: &a {'x' * 2_000_000}\nkind: [{'*a,' * 100_000}]\napiVersion: v1", ALIASES),
]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a limit on memory.")
@pytest.mark.parametrize(("reader", "size"), [("policy", limits.POLICY_BYTES), ("dump", limits.DUMP_BYTES)])
def test_the_refusal_names_the_limit(tmp_path, reader, size):
    paths = [tmp_path / str(index) for index in range(len(PAST_A_LIMIT) + 1)]
    for path, (text, _) in zip(paths, PAST_A_LIMIT, strict=False):
        path.write_text(text)
    with paths[-1].open("wb") as sparse:
        sparse.truncate(size + 1)
    command = [sys.executable, "-c", READER, reader, *paths, "/dev/zero"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    endless = "larger than the limit" if reader == "policy" else "not enough memory"
    causes = [*(cause for _, cause in PAST_A_LIMIT), "larger than the limit", endless]
    for line, cause in zip(done.stdout.splitlines(), causes, strict=True):
        assert cause in line


def test_input_at_the_limit_of_nesting_is_read():
    text = '{"a":' * limits.DEPTH + "1" + "}" * limits.DEPTH
    assert read_documents(text.encode(), "given")[0].value == json.loads(text)


def application(values, name="descheduler"):
    spec = {"source": {"chart": "descheduler", "helm": {"values": values}}}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": spec}


def nested(levels):
    return "deschedulerPolicy: " + "[" * levels + "]" * levels


def flux_release(references):
    spec = {"valuesFrom": [{"kind": "ConfigMap", "name": "v"}] * references}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": "descheduler"},
        "spec": spec,
    }


# Within the limit once, and past it twice.
MANY_ALIASES = f"deschedulerPolicy: {{}}\na: &a [{'1,' * 1000}]\nb: [{'*a,' * 110}]\n"
LARGE_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "v"}, "data": {"values.yaml": "#" * 2**20}}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([application(doubling("[A, A]"))], ALIASES),
        ([application(MANY_ALIASES)], "has no profiles"),
        ([application(MANY_ALIASES, "a"), application(MANY_ALIASES, "b")], ALIASES),
        ([application(MANY_ALIASES.replace("deschedulerPolicy: {}", f"values: {json.dumps(MANY_ALIASES)}"))], ALIASES),
        # The text is 5 levels down, and has a mapping of its own.
        ([application(nested(94))], "must be a mapping"),
        ([application(nested(95))], DEEP),
        ([application(json.dumps({"values": nested(93)}))], "must be a mapping"),
        ([application(json.dumps({"values": nested(94)}))], DEEP),
        ([flux_release(9), LARGE_MAP], "the texts within this file add up to more than the limit of 8 MiB"),
        ([application("")] * 101, "more than the limit of 100 releases"),
    ],
)
def test_the_limits_count_every_text_within_a_file(objects, cause):
    with pytest.raises(InputError, match=cause):
        load_policies(json.dumps(objects), "given")
