"""Names, labels and messages come from the cluster, and must act as nothing else in any format."""

import io
import json
from typing import get_args

import msgspec
import pytest
import yaml

from resettle.report.formats import Format, render
from resettle.report.value import Report
from resettle.wording import printable
from tests.report.pages import Page, from_markdown
from tests.report.samples import rendered, saying

TEXTS = [
    "<b>x</b><script>x()</script>",
    '" onclick="x()',
    "a | b \\| c",
    "[bold red]x[/] :smile:",
    "**x** `y` [z](#z) ~~w~~",
    "# x",
    "- x",
    "1. x",
    "&lt; {{ 7 * 7 }}",
    "\x1b[2J\x1b]0;x\x07\x9b1m",
    "a\r\n\nb\u2028c",
    "\u202eabc",
    "key: [*x, !y",
]
each_text = pytest.mark.parametrize("text", TEXTS, ids=ascii)


@each_text
@pytest.mark.parametrize("format", get_args(Format))
def test_no_control_character_is_written(format, text):
    for line in rendered(saying(text), format).split("\n"):
        assert line == printable(line)


@each_text
def test_in_the_terminal(text):
    assert f"Note: {printable(text)}" in rendered(saying(text), "terminal").splitlines()


@each_text
@pytest.mark.parametrize(("format", "load"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_in_data(format, load, text):
    assert msgspec.convert(load(rendered(saying(text), format)), Report) == saying(text)


@each_text
@pytest.mark.parametrize(("format", "read"), [("markdown", from_markdown), ("html", Page)])
def test_in_pages(format, read, text):
    page, harmless = read(rendered(saying(text), format)), read(rendered(saying("harmless"), format))
    assert page.outline == harmless.outline
    # A snippet keeps its line breaks.
    assert page.text.count(printable(text)) >= harmless.text.count("harmless") - 2 * ("\n" in text)


@pytest.mark.parametrize("format", get_args(Format))
@pytest.mark.parametrize("text", ["zürich-节点", "policy-\udcff.yaml"], ids=ascii)
def test_an_ascii_stream_takes_any_text(format, text):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    render(saying(text), format, stream)
    stream.seek(0)
    assert "topologySpread" in stream.read()
