"""The whole report as one JSON object."""

import json
import re
from typing import TextIO

import msgspec

from resettle.report.value import Part

# With these escaped, the output suits a stream of any encoding, and holds nothing that a terminal would obey.
_BEYOND_ASCII = re.compile("[\x7f-\U0010ffff]+")


def write(report: Part, stream: TextIO) -> None:
    # msgspec refuses the lone surrogates of an undecodable file name, but indents far faster than json does.
    compact = json.dumps(msgspec.to_builtins(report), ensure_ascii=False).encode(errors="replace")
    text = msgspec.json.format(compact, indent=2).decode()
    stream.write(_BEYOND_ASCII.sub(lambda found: json.dumps(found.group())[1:-1], text) + "\n")
