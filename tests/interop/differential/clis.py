"""Sends a script through each side's command line, and reads the replies as JSON."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.paths import binary
from harness.programs import attempt

Reply = Any
ERROR: Reply = {"error": True}
"""Any error: the two sides word them differently."""

_BARE_WORD = re.compile(r"[\w.+*()\[\]:-]+")
_ESCAPES = {code: f"\\x{code:02x}" for code in [*range(32), *b'"\\']}
_NESTED_ERROR = re.compile(r'(?<=[\[,])error:"(?:[^"\\]|\\.)*"')


def line(command: Iterable[str]) -> str:
    return " ".join(
        word if _BARE_WORD.fullmatch(word) else f'"{word.translate(_ESCAPES)}"' for word in command
    )


def parse(reply: str) -> Reply:
    if reply.startswith("error:"):
        return ERROR
    return json.loads(_NESTED_ERROR.sub(json.dumps(ERROR), reply) if "error:" in reply else reply)


def _replies(lines: list[str], *program: str | Path) -> list[Reply]:
    done = attempt(*program, "--json", stdin="\n".join(lines) + "\n")
    replies = done.stdout.split("\n")[:-1]
    assert len(replies) == len(lines), f"{program[0]} did not answer each line: {done.stderr}"
    return list(map(parse, replies))


def ask_zset(address: str, lines: list[str]) -> list[Reply]:
    return _replies(lines, binary("zset-cli"), "--addr", address)


def ask_redis(port: int, lines: list[str]) -> list[Reply]:
    """Starts from an empty store."""
    return _replies(["FLUSHALL", *lines], "redis-cli", "-p", str(port), "-2")[1:]
