"""What to ask Redis for a command that zset has answered, and what zset should then have said.

Most commands are sent as they are and must get the same reply. This file is the whole list of
exceptions; docs/redis-commands.md gives each to users.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from differential.clis import ERROR, Reply
from differential.commands import Command
from differential.sequence import Step
from differential.values import TIERS

UNUSED_KEY = "unused"
WHOLE_SCAN = ["COUNT", "1000000000"]


@dataclass(frozen=True)
class Mirror:
    commands: list[Command]
    expected: Callable[..., Reply] = lambda reply: reply
    """Takes Redis's reply to each of `commands`."""

    def judge(self, replies: Iterator[Reply]) -> Reply:
        return self.expected(*islice(replies, len(self.commands)))


def unsigned_zeros(reply: Reply) -> Reply:
    """zset stores a score of -0 as 0. No member has that name."""
    if isinstance(reply, list):
        return [unsigned_zeros(item) for item in reply]
    return "0" if reply == "-0" else reply


def listed(reply: Reply) -> list[Reply]:
    return reply if isinstance(reply, list) else [] if reply is None else [reply]


def unless_error(convert: Callable[..., Reply]) -> Callable[..., Reply]:
    return lambda first, *rest: ERROR if first == ERROR else convert(first, *rest)


def random_picks(command: Command, ours: Reply) -> Mirror:
    """As many picks as Redis makes, all present, and distinct unless the count is negative."""
    name, key, *options = command
    scored = len(options) == 2
    members = listed(ours)[:: 2 if scored else 1]

    def expected(theirs: Reply, found: Reply) -> Reply:
        valid = (
            type(ours) is type(theirs)
            and len(listed(ours)) == len(listed(theirs))
            and all(found)
            and (not scored or ours[1::2] == unsigned_zeros(found))
            and (len(set(members)) == len(members) or options[0].startswith("-"))
        )
        return ours if valid else {"valid picks, like": theirs}

    lookup = "ZMSCORE" if name == "ZRANDMEMBER" else "SMISMEMBER"
    return Mirror([command, [lookup, key, *members]], expected)


def random_pop(command: Command, ours: Reply) -> Mirror:
    """As many members as Redis would pop, and Redis can remove each of them."""
    _, key, *count = command
    members = listed(ours)

    def expected(shape: Reply, size: Reply, removed: Reply) -> Reply:
        if ERROR in (shape, size):
            return ERROR
        due = min(size, int(count[0]) if count else 1)
        valid = len(members) == removed == due and isinstance(ours, list) == bool(count)
        return ours if valid else {"distinct members of the set": due}

    return Mirror([["SPOP", UNUSED_KEY, *count], ["SCARD", key], ["SREM", key, *members]], expected)


def newer_count(command: Command) -> Mirror:
    """Redis 8.8 lacks SUNIONCARD and SDIFFCARD. Their syntax is that of SINTERCARD."""
    name, count, *rest = command
    keys, options = rest[: int(count)], rest[int(count) :]

    def expected(_: Reply, members: Reply) -> Reply:
        return min(len(members), int(options[-1] if options else 0) or len(members))

    listing = [name.removesuffix("CARD"), *keys]
    return Mirror([["SINTERCARD", *command[1:]], listing], unless_error(expected))


def scan(command: Command, ours: Reply) -> Mirror:
    """One call that goes to the end, in zset's order."""

    def expected(_: Reply, whole: Reply) -> Reply:
        cursor, items = whole
        if command[0] == "SCAN":
            return [cursor, any_order(ours[1], items)]
        if command[0] == "SSCAN":
            return [cursor, sorted(items)]
        pairs = sorted(zip(items[::2], items[1::2], strict=True), key=lambda p: (float(p[1]), p[0]))
        # Only here, and only for large sets, Redis prints a score with 17 digits.
        spelling = {float(score): score for score in ours[1][1::2]}
        return [cursor, [w for name, s in pairs for w in (name, spelling.get(float(s), s))]]

    return Mirror([command, command + WHOLE_SCAN], unless_error(expected))


def refused_scan(command: Command) -> Mirror:
    """Redis checks a scan's options only if the key exists, so one that does is asked too."""
    name, _, *options = command
    add = ["ZADD", UNUSED_KEY, "0", "a"] if name == "ZSCAN" else ["SADD", UNUSED_KEY, "a"]
    commands = [command, add, [name, UNUSED_KEY, *options], ["DEL", UNUSED_KEY]]
    return Mirror(commands, lambda own, _, other, __: other if own == ["0", []] else own)


def any_order(ours: Reply, theirs: Reply) -> Reply:
    return ours if sorted(ours) == sorted(theirs) else theirs


def encoding(command: Command, ours: Reply) -> Mirror:
    def expected(name: Reply, key_type: Reply) -> Reply:
        if key_type == "set":
            return ours if ours in ("ziplist", "skiplist") else "ziplist or skiplist"
        return "ziplist" if name == "listpack" else name

    return Mirror([command, ["TYPE", command[2]]], expected)


def time_left(command: Command, ours: Reply, started: float) -> Mirror:
    """Equal but for the time that passed between the two sides' runs."""

    def expected(theirs: Reply) -> Reply:
        slack = (time.monotonic() - started) * (1000 if command[0] == "PTTL" else 1) + 1
        return ours if min(ours, theirs) > 0 and abs(ours - theirs) <= slack else theirs

    return Mirror([command], unless_error(expected))


def of_command(command: Command, ours: Reply, started: float) -> Mirror:
    match command[0]:
        case "SUNIONCARD" | "SDIFFCARD" if ours == ERROR:
            return Mirror([["SINTERCARD", *command[1:]]])
        case "ZSCAN" | "SSCAN" if ours == ERROR and len(command) > 1:
            return refused_scan(command)
        case _ if ours == ERROR:
            return Mirror([command])
        case "SUNIONCARD" | "SDIFFCARD":
            return newer_count(command)
        case "ZRANDMEMBER" | "SRANDMEMBER" if listed(ours):
            return random_picks(command, ours)
        case "SPOP" if listed(ours):
            return random_pop(command, ours)
        case "SCAN" | "SSCAN" | "ZSCAN":
            return scan(command, ours)
        case "SMEMBERS" | "SUNION" | "SINTER" | "SDIFF":
            # Python orders text by code point, which is the order of UTF-8 bytes.
            return Mirror([command], unless_error(sorted))
        case "KEYS":
            return Mirror([command], unless_error(lambda theirs: any_order(ours, theirs)))
        case "OBJECT":
            return encoding(command, ours)
        case "TTL" | "PTTL":
            return time_left(command, ours, started)
    return Mirror([command])


def in_turn(commands: list[Command], ours: list[Reply], started: float) -> Mirror:
    parts = [of_command(*pair, started) for pair in zip(commands, ours, strict=True)]

    def expected(*theirs: Reply) -> Reply:
        replies = iter(theirs)
        return [part.judge(replies) for part in parts]

    return Mirror([command for part in parts for command in part.commands], expected)


def committed(body: list[Command], ours: list[Reply], started: float) -> Mirror:
    inner = in_turn(body, ours, started)

    def expected(opened: Reply, *theirs: Reply) -> Reply:
        results = unless_error(lambda replies: inner.expected(*replies))(theirs[-1])
        return [opened, *["QUEUED"] * len(body), results]

    return Mirror([["MULTI"], *inner.commands, ["EXEC"]], expected)


def rolled_back(body: list[Command], ours: list[Reply]) -> Mirror:
    """Redis would keep the commands that succeed, so it runs them on copies. One must fail."""
    keys = [key for key in TIERS if any(key in command for command in body)]
    commands = [["COPY", key, key, "DB", "1"] for key in keys]
    commands += [["SWAPDB", "0", "1"], ["MULTI"]]
    for command in body:
        commands += of_command(command, ERROR, 0).commands
    commands += [["EXEC"], ["FLUSHDB"], ["SWAPDB", "0", "1"]]

    def expected(*theirs: Reply) -> Reply:
        results = theirs[-3]
        return ours if ERROR in listed(results) else [results]

    return Mirror(commands, expected)


def of_step(step: Step, ours: list[Reply], started: float) -> Mirror:
    """`ours` has a reply for each command, and so has what the mirror expects."""
    match step:
        case [["MULTI"], *body, ["EXEC"]] if ours[-1] == ERROR:
            return rolled_back(body, ours)
        case [["MULTI"], *body, ["EXEC"]]:
            return committed(body, ours[-1], started)
        case [["MULTI"], *_, ["DISCARD"]]:
            # zset-cli reports a syntax error as it queues, and Redis not before EXEC.
            return Mirror([["MULTI"], ["DISCARD"]], lambda opened, end: [opened, *ours[1:-1], end])
    return in_turn(step, ours, started)
