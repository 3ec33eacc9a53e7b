import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resettle.model.durations import parse_duration, show_duration
from resettle.model.quantities import amount, parse_quantity, show_amount
from tests.support.fuzzing import seeded
from tests.support.objects import item

SPELLINGS = [
    (
        "cpu",
        ["1", "1000m", "1.0", "1.", "+1", "001", "1e0", "10E-1", "0.001k", "1000000u", "1000000000n", 1, 1.0],
        1000,
    ),
    ("cpu", [".5", "0.5", "500m", "5e-1", 0.5], 500),
    ("cpu", ["1n", "0.0001", "1m", "1e-30", 1e-05], 1),
    ("cpu", ["0", "0m", "-0", "0Gi", 0], 0),
    ("memory", ["1.5Gi", "1536Mi", "1572864Ki", "1610612736", "1610612736000m", "1.610612736G"], 1610612736),
    ("memory", ["129M", "129e6", "129E+6", "129000k", 129e6], 129_000_000),
    ("memory", ["1Ti"], 2**40),
    ("memory", ["1Pi"], 2**50),
    ("memory", ["1P", "1000T", "0.001E"], 10**15),
    ("memory", ["100m"], 1),
]


@pytest.mark.parametrize(("resource", "spellings", "expected"), SPELLINGS)
def test_every_spelling_of_a_quantity(resource, spellings, expected):
    assert [amount(resource, each) for each in spellings] == [expected] * len(spellings)


def test_the_api_server_reads_them_alike(plane):
    given = [each for _, spellings, _ in SPELLINGS for each in spellings]
    containers = [
        {"name": f"c{index}", "image": "app", "resources": {"limits": {"memory": each}}}
        for index, each in enumerate(given)
    ]
    pod = item("v1", "Pod", "spelt", spec={"containers": containers})
    stored = plane.call("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)["spec"]["containers"]
    canonical = [container["resources"]["limits"]["memory"] for container in stored]
    assert [amount("cpu", each) for each in canonical] == [amount("cpu", each) for each in given]


@pytest.mark.parametrize("text", ["", "Gi", "1K", "1ki", "1GB", "1 Gi", "1,5", "1e", "1e3m", "0x10", "٣", "nan", True])
def test_a_bad_quantity_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


def test_absurd_amounts_stay_inside_64_bits():
    assert [amount("cpu", each) for each in ("8Ei", "1e999", "-5")] == [2**53, 2**53, 0]


@seeded(100)
@given(st.integers(0, 10**9), st.integers(0, 6), st.sampled_from([("m", Fraction(1, 1000)), ("k", 1000), ("Ki", 1024)]))
def test_decimals_are_exact(digits, places, unit):
    text = f"{digits:07}"
    text = f"{text[: len(text) - places]}.{text[len(text) - places :]}{unit[0]}"
    assert amount("memory", text) == math.ceil(Fraction(digits, 10**places) * unit[1])


@seeded(200)
@given(st.text("0123456789.+-eEimnhsdKµ \n", max_size=8))
def test_any_text_gives_a_number_in_range_or_a_value_error(text):
    for read, most in ((lambda text: amount("cpu", text), 2**53), (parse_duration, 100 * 365 * 86400)):
        try:
            assert 0 <= read(text) <= most
        except ValueError as error:
            assert str(error).startswith(repr(text))


def test_amounts_are_shown_in_their_usual_units():
    shown = [show_amount(*each) for each in (("cpu", 2000), ("cpu", 250), ("memory", 3 * 2**29), ("pods", 110))]
    assert shown == ["2", "250m", "1.5Gi", "110"]


@pytest.mark.parametrize(
    ("spellings", "seconds"),
    [
        (["0", "+0", "0s", "0h0m"], 0),
        (["1h30m", "90m", "1.5h", "5400s", "30m1h", "+1h30m0s", "5400000ms"], 5400),
        ([".5s", "500ms", "500000us", "500000µs", "500000μs", "500000000ns"], 0.5),
        (["1d", "24.h"], 86400),
    ],
)
def test_every_spelling_of_a_duration(spellings, seconds):
    assert [parse_duration(each) for each in spellings] == pytest.approx([seconds] * len(spellings))


@pytest.mark.parametrize("text", ["", "5", "m", "5 m", "5M", "-5m", "1w", "5m\n", "PT5M", "99999d"])
def test_a_bad_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a duration|longer than 100 years"):
        parse_duration(text)


def test_a_duration_is_shown_in_its_two_largest_units():
    assert [show_duration(each) for each in (0, 0.25, 59, 5400, 3601, 90061)] == [
        "0s",
        "0.25s",
        "59s",
        "1h30m",
        "1h",
        "1d1h",
    ]
