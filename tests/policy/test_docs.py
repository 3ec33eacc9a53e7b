import re
import runpy

import pytest

from resettle.files import limits
from resettle.files.gaps import dump_command
from resettle.policy.upstream.plugins import PLUGINS
from tests.policy.texts import HEADER, READY, load

DOCS = READY.parent / "docs"
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (DOCS / "policy.md").read_text(), re.DOTALL)


def test_the_reference_is_up_to_date():
    generator = runpy.run_path(str(DOCS / "policy_reference.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "Run: uv run python docs/policy_reference.py"


@pytest.mark.parametrize("index", range(len(EXAMPLES)))
def test_an_example_is_a_valid_dry_run(index):
    text = EXAMPLES[index]
    assert load(text if text.startswith("apiVersion") else text.replace("spec:\n", HEADER, 1)).spec.dry_run


def test_the_page_on_input_has_the_real_command_and_limits():
    page = (DOCS / "inputs.md").read_text()
    sizes = f"{limits.POLICY_BYTES // limits.MIB} MiB", f"{limits.DUMP_BYTES // 2**30} GiB"
    for fact in (dump_command(), *sizes, f"{limits.DEPTH} levels", f"{limits.VALUES:,}", f"{limits.ALIASED_VALUES:,}"):
        assert fact in page


def test_the_page_on_upstream_has_every_plugin_with_its_strategy():
    rows = dict(re.findall(r"^\| (\w+)[^|]*\| `(\w+)` \|", (DOCS / "upstream.md").read_text(), re.MULTILINE))
    assert rows == {name: plugin.strategy for name, plugin in PLUGINS.items()}
