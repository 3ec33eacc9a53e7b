"""Wrapped, coloured lines for a terminal, in which a cluster's text cannot act as markup or as an escape code."""

import os
from typing import TextIO

from rich.console import Console
from rich.text import Text

from resettle.wording import printable

# Text, or text and its style.
Piece = str | tuple[str, str]

_PIPE_WIDTH = 80
_NARROWEST = 40
_WIDEST = 110


def encodable(text: str, stream: TextIO) -> str:
    """The text, with what the stream's encoding lacks spelled out."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # rich would still write bold and dim under NO_COLOR.
        self._console = Console(file=stream, color_system=None if os.environ.get("NO_COLOR") else "auto")
        self.is_terminal = stream.isatty()
        self.width = max(_NARROWEST, min(self._console.width, _WIDEST)) if self.is_terminal else _PIPE_WIDTH
        self.arrow = "→" if encodable("→", stream) == "→" else "->"

    def heading(self, words: str, after: str = "") -> None:
        self.line()
        self.line((words, "bold underline"), after)

    def notes(self, notes: list[str]) -> None:
        if notes:
            self.line()
        for note in notes:
            words, found, arguments = note.partition(": kubectl ")
            self.line(("Note: ", "bold"), words, ":" if found else "", hang=6)
            if found:
                self.line((f"kubectl {arguments}", "cyan"), indent=6, wrap=False)

    def line(self, *pieces: Piece, indent: int = 0, hang: int = 0, wrap: bool = True) -> None:
        """Lines after the first are indented by `hang` more. What is to be pasted must not `wrap`."""
        text = Text()
        for piece in pieces:
            if isinstance(piece, str):
                piece = (piece, "")
            words, style = piece
            text.append(encodable(printable(words), self._stream), style)
        fits = not wrap or text.cell_len <= self.width - indent
        lines = [text] if fits else text.wrap(self._console, self.width - indent - hang)
        for number, part in enumerate(lines):
            part.rstrip()
            margin = " " * (indent + hang if number else indent)
            with self._console.capture() as captured:
                self._console.print(Text(margin) + part, soft_wrap=True)
            self._stream.write(captured.get())
