"""Reads the fenced blocks of a Markdown document."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    heading: str
    language: str
    text: str


def blocks(document: Path) -> list[Block]:
    found, heading = [], ""
    for match in _HEADING_OR_BLOCK.finditer(document.read_text(encoding="utf-8")):
        if match["heading"] is not None:
            heading = match["heading"]
        else:
            found.append(Block(heading, match["language"], textwrap.dedent(match["text"])))
    return found
