"""Gives each server the same work from Python, checks the replies and prints the times."""

import argparse
import gc
import os
import platform
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from operator import itemgetter
from typing import TypeVar

from harness.paths import HOME
from speed import clients
from speed.clients import Client, Entry

ROUNDS = 3
COMMANDS_A_BATCH = 64
MEMBERS_A_LOAD = 10_000

T = TypeVar("T")


@dataclass(frozen=True)
class Size:
    members: int
    calls: int
    pipelined: int
    ranged: int


FULL = Size(members=1_000_000, calls=4_000, pipelined=32_000, ranged=100_000)
TINY = Size(members=2_000, calls=20, pipelined=192, ranged=2_000)


@dataclass(frozen=True)
class Round:
    calls: list[Entry]
    pipelined: list[Entry]
    # What the range must give after those writes.
    lowest: list[Entry]


def plan(size: Size) -> tuple[list[Entry], list[Round]]:
    """Gives the load and the rounds. No score is used twice, so each write counts one change."""
    chance = random.Random(1)
    score_count = size.members + ROUNDS * (size.calls + size.pipelined)
    scores = iter(chance.sample(range(10**9), score_count))
    members = [f"member:{number:09}" for number in range(size.members)]
    load: list[Entry] = list(zip(members, scores, strict=False))
    model, rounds = dict(load), []
    for _ in range(ROUNDS):
        chosen = chance.choices(members, k=size.calls + size.pipelined)
        writes = list[Entry](zip(chosen, scores, strict=False))
        model.update(writes)
        lowest = sorted(model.items(), key=itemgetter(1))[: size.ranged]
        rounds.append(Round(writes[: size.calls], writes[size.calls :], lowest))
    return load, rounds


def cut(entries: list[Entry], length: int) -> list[list[Entry]]:
    return [entries[start : start + length] for start in range(0, len(entries), length)]


def timed(work: Callable[[], T]) -> tuple[float, T]:
    gc.collect()
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def run_round(client: Client, work: Round) -> tuple[float, float, float]:
    """Gives the seconds of each row."""
    calls, counts = timed(lambda: [client.add([entry]) for entry in work.calls])
    assert counts == [1] * len(work.calls), "a ZAdd gave the wrong count"
    batches = cut(work.pipelined, COMMANDS_A_BATCH)
    pipelined, counts = timed(lambda: client.add_pipelined(batches))
    assert counts == [1] * len(work.pipelined), "a pipelined ZAdd gave the wrong count"
    ranged, entries = timed(lambda: client.lowest(len(work.lowest)))
    assert list(map(tuple, entries)) == work.lowest, "ZRange gave the wrong entries"
    return calls, pipelined, ranged


def measure(size: Size) -> list[list[float]]:
    """Gives the median seconds of each row, for zset, Redis and Valkey."""
    load, rounds = plan(size)
    # Otherwise the collector would walk the plan inside the timed parts.
    gc.freeze()
    cores, medians = sorted(os.sched_getaffinity(0)), []
    assert size is TINY or len(cores) > 1, "timing needs two cores"
    # Before any client starts a thread, so that those stay on this core too.
    os.sched_setaffinity(0, cores[-1:])
    peers = [HOME / "conda/bin/redis-server", HOME / "valkey/bin/valkey-server"]
    for contender in [clients.zset(cores[0]), *(clients.peer(it, cores[0]) for it in peers)]:
        with contender as client:
            assert sum(map(client.add, cut(load, MEMBERS_A_LOAD))) == size.members
            seconds = [run_round(client, work) for work in rounds]
        medians.append([statistics.median(row) for row in zip(*seconds, strict=True)])
    return medians


def print_table(size: Size, medians: Sequence[Sequence[float]]) -> None:
    rows: dict[str, Callable[[float], str]] = {
        "ZAdd, one call at a time": lambda seconds: f"{size.calls / seconds:,.0f}/s",
        f"ZAdd, {COMMANDS_A_BATCH} a batch": lambda seconds: f"{size.pipelined / seconds:,.0f}/s",
        f"ZRange of {size.ranged:,} with scores": lambda seconds: f"{seconds * 1000:.1f} ms",
    }
    print(f"| From Python, on {size.members:,} members | zset | Redis | Valkey | ratio |")
    print("| --- | --: | --: | --: | --: |")
    for (name, show), (ours, *peers) in zip(rows.items(), zip(*medians, strict=True), strict=True):
        print(f"| {name} | {' | '.join(map(show, [ours, *peers]))} | {min(peers) / ours:.2f}x |")
    packages = (f"{name} {version(name)}" for name in ["grpcio", "protobuf", "redis", "hiredis"])
    print(f"\nThe ratio is to the better peer. Medians of {ROUNDS} rounds.")
    print(f"Python {platform.python_version()}, with {', '.join(packages)}.")
    if size is TINY:
        print("**A tiny run: the figures mean nothing.**")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="time-python", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="for correctness only")
    chosen_size = TINY if parser.parse_args().tiny else FULL
    print_table(chosen_size, measure(chosen_size))
