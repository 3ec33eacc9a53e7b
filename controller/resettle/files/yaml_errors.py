"""Words libyaml's syntax errors as the mistake that was made, at the line where it was made."""

import re

import yaml

_ODD_SPACE = re.compile(rb"(?m)(^ *|[:-])(\xc2\xa0|\xe3\x80\x80)")
_SLASH_COMMENT = re.compile(rb"(?m)^[ \t]*//")
# libyaml often notices a mistake only on a later line.
_LOOK_BACK_BYTES = 200
_LONGEST_LINE = 2000


def explain_syntax_error(error: yaml.MarkedYAMLError, data: bytes) -> tuple[int, str]:
    """The line, counted from 0, and the cause."""
    number = error.problem_mark.line if error.problem_mark else 0
    start = _start_of_line(data, number)
    text = data[start : start + _LONGEST_LINE].partition(b"\n")[0]
    nearby = (max(0, start - _LOOK_BACK_BYTES), start + len(text))
    is_last_line = data.find(b"\n", start) == -1
    context = error.context or ""
    opened = error.context_mark

    if re.match(rb"[ -]*\t", text):
        return number, "is indented with a tab. YAML allows only spaces."
    if text.startswith(b"```"):
        return number, "is a Markdown fence. Remove it, and the one that closes it."
    if space := _ODD_SPACE.search(data, *nearby):
        cause = "has a no-break space, as text copied from a web page can. Type a plain one."
        return data.count(b"\n", 0, space.end()), cause
    if comment := _SLASH_COMMENT.search(data, *nearby):
        return data.count(b"\n", 0, comment.end()), "a comment starts with #, not with //."
    if opened and is_last_line and ("quoted" in context or "flow" in context):
        if "node" in context:
            return opened.line, "a value is missing. Is the file cut off?"
        return opened.line, "the quote or bracket here is never closed. Is the file cut off?"
    if opened and "simple key" in context:
        return opened.line, "expected a key and a colon. Is the file cut off, or the line misplaced?"
    if "next token" in context and re.search(rb": +@", text):
        return number, "a value that starts with '@' needs quotes."
    if "alias" in context:
        return number, "a value that starts with '*' needs quotes."
    problem = f"{error.problem} {context}" if context else error.problem
    return number, f"is not valid YAML: {problem}."


def _start_of_line(data: bytes, number: int) -> int:
    start = 0
    for _ in range(number):
        start = data.find(b"\n", start) + 1 or len(data)
    return start
