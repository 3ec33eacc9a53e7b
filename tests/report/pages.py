"""Reads HTML and Markdown as a browser would, to see what became an element and what stayed text."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt

VOID = {"meta", "link", "input", "br", "img", "hr"}


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self._open, self.text = [], [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "attrs": dict(attrs), "text": ""})
        if tag not in VOID:
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, data):
        self.text += data
        for element in self._open:
            element["text"] += data

    def texts(self, tag):
        return [element["text"] for element in self.elements if element["tag"] == tag]

    @property
    def outline(self):
        return [(element["tag"], sorted(element["attrs"])) for element in self.elements]


def from_markdown(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
