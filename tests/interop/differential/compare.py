"""Runs steps on both sides, finds where they differ, and cuts that down to a short script."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from differential import mirror
from differential.clis import Reply, ask_redis, ask_zset, line
from differential.sequence import Step
from harness import servers

MAX_SHRINKING_RUNS = 200
MAX_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class Outcome:
    step: Step
    ours: list[Reply]
    expected: list[Reply]


def outcomes(steps: list[Step], redis_port: int) -> Iterator[Outcome]:
    """zset goes first, so that Redis can follow its random choices."""
    started = time.monotonic()
    with servers.zset() as address:
        replies = iter(ask_zset(address, [line(command) for step in steps for command in step]))
    answers = [list(islice(replies, len(step))) for step in steps]
    mirrors = [mirror.of_step(*pair, started) for pair in zip(steps, answers, strict=True)]
    script = [line(command) for each in mirrors for command in each.commands]
    theirs = iter(ask_redis(redis_port, script))
    for step, ours, each in zip(steps, answers, mirrors, strict=True):
        yield Outcome(step, ours, each.judge(theirs))


def differs(outcome: Outcome) -> bool:
    return bool(outcome.ours != mirror.unsigned_zeros(outcome.expected))


def shrink(steps: list[Step], redis_port: int) -> list[Step]:
    """Drops ever smaller runs of steps, as long as the last one still differs."""
    *lead, last = steps
    size, at = len(lead), 0
    for _ in range(MAX_SHRINKING_RUNS):
        if at >= len(lead):
            size, at = size // 2, 0
        if size == 0 or not lead:
            break
        shorter = lead[:at] + lead[at + size :]
        *_, outcome = outcomes([*shorter, last], redis_port)
        lead, at = (shorter, at) if differs(outcome) else (lead, at + size)
    return [*lead, last]


def clipped(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_CHARACTERS else text[:MAX_SHOWN_CHARACTERS] + " …"


def describe(outcome: Outcome) -> str:
    ours, expected = (json.dumps(r, ensure_ascii=False) for r in (outcome.ours, outcome.expected))
    same = next((at for at, (a, b) in enumerate(zip(ours, expected, strict=False)) if a != b), 0)
    start = max(same - MAX_SHOWN_CHARACTERS // 2, 0)
    ours, expected = (clipped("… " * bool(start) + text[start:]) for text in (ours, expected))
    return f"zset:     {ours}\nexpected: {expected}"
