"""The manual stays short, and every link to a page works."""

import re

import pytest

from tests.docs.pages import MANUAL, PAGES, ROOT, anchors, name_of


def test_the_manual_is_short():
    words = {name_of(page): len(page.read_text().split()) for page in MANUAL}
    assert sum(words.values()) <= 16_000
    assert words["README.md"] <= 800


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_has_its_target(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_pages_that_messages_and_manifests_name_exist():
    files = [*(ROOT / "controller").rglob("*.py"), *(ROOT / "manifests").rglob("*.yaml")]
    named = {
        path for file in files for path in re.findall(r"(?<![\w/])docs/(?:reference/)?[\w-]+\.md", file.read_text())
    }
    assert "docs/reference/upstream.md" in named
    assert [path for path in named if not (ROOT / path).exists()] == []
