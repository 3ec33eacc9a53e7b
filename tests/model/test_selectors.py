from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resettle.model.selector_index import SelectorIndex
from resettle.model.selectors import LabelSelector, Requirement, Selector, compile_selector, parse_selector
from resettle.model.taints import Taint, Toleration
from tests.support.fuzzing import seeded
from tests.support.objects import item

LABELLED = {
    "none": {},
    "web": {"tier": "web", "a.io/n": "5"},
    "db": {"tier": "db", "a.io/n": "12"},
    "blank": {"tier": ""},
}
MATCHES = {
    "": "blank db none web",
    "tier=web": "web",
    " tier == web ": "web",
    "tier!=web": "blank db none",
    "tier=": "blank",
    "tier": "blank db web",
    "! tier": "none",
    "tier in (web, db)": "db web",
    "tier in(web,)": "blank web",
    "tier notin (web,db)": "blank none",
    "tier,tier!=db,a.io/n": "web",
    "a.io/n>5": "db",
    "a.io/n < 12": "web",
}
KEYS = st.sampled_from(["a", "b", "x.io/c"])
VALUES = st.sampled_from(["1", "2", ""])
LABELS = st.dictionaries(KEYS, VALUES)
REQUIREMENTS = st.one_of(
    st.builds(Requirement, KEYS, st.sampled_from(["In", "NotIn"]), st.lists(VALUES, min_size=1, max_size=3).map(tuple)),
    st.builds(Requirement, KEYS, st.sampled_from(["Exists", "DoesNotExist"]), st.just(())),
)
SELECTORS = st.lists(REQUIREMENTS, min_size=1, max_size=3).map(lambda rules: Selector.of({}, *rules))


@pytest.mark.parametrize("text", MATCHES)
def test_kubectl_s_notation(text):
    selector = parse_selector(text)
    assert sorted(name for name, labels in LABELLED.items() if selector.matches(labels)) == MATCHES[text].split()


def test_the_api_server_selects_the_same(plane):
    for name, labels in LABELLED.items():
        plane.create(item("v1", "Node", name) | {"metadata": {"name": name, "labels": labels}})
    for text, expected in MATCHES.items():
        found = plane.items(f"/api/v1/nodes?labelSelector={quote(text)}")
        assert [each["metadata"]["name"] for each in found] == expected.split(), text


@pytest.mark.parametrize("text", ["a=b c", "a,", ",", "a in b", "a in (b", "a in (b c)", "!a=b", "a=b=c", "a>b", "a:b"])
def test_a_bad_selector_is_refused(text):
    with pytest.raises(ValueError, match="is not a label selector"):
        parse_selector(text)


def test_an_absent_selector_matches_nothing_and_an_empty_one_everything():
    assert not compile_selector(None).matches({"a": "b"})
    assert compile_selector(LabelSelector()).matches({})


@seeded(100)
@given(SELECTORS)
def test_a_selector_is_read_back_as_it_is_shown(selector):
    assert parse_selector(str(selector)) == selector


@seeded(200)
@given(st.lists(st.sampled_from([*"a1/.-=!,()<> ", " in ", " notin "]), max_size=8).map("".join))
def test_no_text_but_a_blank_one_selects_everything(text):
    try:
        assert bool(parse_selector(text).requirements) == bool(text.strip())
    except ValueError as error:
        assert "is not a label selector" in str(error)


@seeded(100)
@given(st.lists(st.tuples(st.none() | st.frozensets(st.sampled_from("xy")), SELECTORS), max_size=5), LABELS)
def test_the_index_finds_what_trying_each_would(entries, labels):
    index = SelectorIndex()
    for number, (namespaces, selector) in enumerate(entries):
        index.add(namespaces, selector, number)
    expected = [
        n for n, (where, each) in enumerate(entries) if (where is None or "x" in where) and each.matches(labels)
    ]
    assert sorted(index.matching("x", labels)) == expected


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        (Toleration(operator="Exists"), True),
        (Toleration("gpu", "Exists"), True),
        (Toleration("gpu", value="5"), True),
        (Toleration("gpu", "Gt", "4"), True),
        (Toleration("gpu", "Lt", "4"), False),
        (Toleration("gpu"), False),
        (Toleration("other", "Exists"), False),
        (Toleration("gpu", "Exists", effect="NoExecute"), False),
    ],
)
def test_tolerations(toleration, expected):
    assert toleration.tolerates(Taint("gpu", "NoSchedule", "5")) == expected
