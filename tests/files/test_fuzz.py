import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from resettle.errors import InputError
from resettle.files.documents import read_documents
from resettle.files.yaml_output import to_yaml
from tests.files.clusters import OBJECTS, contents, listing, read, written
from tests.support.fuzzing import changed_bytes, changed_values, seeded

ONE_OF_EACH = listing(list({each["kind"]: each for each in OBJECTS}.values()))
TEXT = st.one_of(
    st.text("a #'\"\\/\t\n\x1b\x85\u2028\ufeffé😀", max_size=6),
    st.text("01.e+-_xoyn~: ", max_size=5),
    st.sampled_from(["<<", "=", "null", "No"]),
)
VALUES = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(-(2**63), 2**63), TEXT),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(TEXT, inner, max_size=3)),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def outcome(folder, content):
    """None if it is refused. What is read must survive being saved as a snapshot."""
    try:
        snapshot = read(folder, content)
    except InputError as error:
        assert str(error).startswith(str(folder))
        assert str(error).isprintable()
        return None
    again = read(folder, written(snapshot))
    assert (contents(again), again.unreadable) == (contents(snapshot), snapshot.unreadable)
    return contents(snapshot), set(snapshot.unreadable)


@seeded(80)
@given(changed_values(ONE_OF_EACH))
def test_an_odd_value_has_the_same_outcome_in_json_and_in_yaml(folder, value):
    text = json.dumps(value, ensure_ascii=False)
    assert outcome(folder, text) == outcome(folder, f"# A comment makes it YAML.\n{text}")


@seeded(100)
@given(st.one_of(changed_bytes(json.dumps(ONE_OF_EACH).encode()), changed_bytes(to_yaml([ONE_OF_EACH]).encode())))
def test_damaged_bytes_give_a_cluster_or_a_plain_message(folder, data):
    if found := outcome(folder, data):
        assert {"Node", "Pod"} <= {each["kind"] for each in found[0]}


@seeded(100)
@given(VALUES)
def test_values_come_back_as_they_were_written(value):
    wrapped = {"value": value}
    assert yaml.safe_load(to_yaml([wrapped])) == wrapped
    for text in (to_yaml([wrapped]), json.dumps(wrapped)):
        assert read_documents(text.encode(), "given")[0].value == wrapped
