"""docs/redis-commands.md is true and whole, and the random commands leave nothing out."""

import json
import re
from collections.abc import Iterator

import pytest
from zset.v1 import zset_pb2

from differential.clis import ERROR, Reply, ask_redis, ask_zset, line, parse
from differential.commands import MAKERS
from differential.sequence import sequence
from differential.values import PROFILES
from harness import servers
from harness.paths import ROOT
from harness.programs import output

DOCUMENT = (ROOT / "docs/redis-commands.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(
    r"^\| [^|]+ \| `([^`]+)` \| `([^`]+)` \| `([^`]+)` \|$", DOCUMENT, re.MULTILINE
)
RPC_OF = {
    command: rpc
    for commands, rpc in re.findall(r"^\| (`[A-Z`, ]+`) \| `(\w+)` \|", DOCUMENT, re.MULTILINE)
    for command in re.findall(r"`(\w+)", commands)
}
RPCS = set(zset_pb2.DESCRIPTOR.services_by_name["ZSetService"].methods_by_name)


@pytest.fixture(scope="module")
def manual() -> dict[str, Reply]:
    """Redis's own description of each of its commands."""
    with servers.redis() as port:
        described = json.loads(output("redis-cli", "-p", str(port), "--json", "COMMAND", "DOCS"))
    return {name.upper(): entry for name, entry in described.items()}


def in_groups(manual: dict[str, Reply], *groups: str) -> set[str]:
    assert {entry["group"] for entry in manual.values()} >= set(groups)
    return {name for name, entry in manual.items() if entry["group"] in groups}


def keywords(entry: Reply) -> Iterator[str]:
    for argument in entry.get("arguments", []):
        if "token" in argument:
            yield argument["token"]
        yield from keywords(argument)


def test_every_sorted_set_and_set_command_has_its_rpc(manual):
    assert in_groups(manual, "sorted-set", "set") <= {rpc.upper() for rpc in RPCS}


def test_the_tables_name_every_command_and_only_real_rpcs(manual):
    assert in_groups(manual, "sorted-set", "set") <= RPC_OF.keys()
    assert set(RPC_OF.values()) <= RPCS
    for name in in_groups(manual, "generic", "transactions"):
        assert f"`{name}`" in DOCUMENT


def test_every_example_row_is_read():
    _, differences = DOCUMENT.split("\n## Different answers")
    assert len(EXAMPLES) == len(re.findall(r"^\| (?!Our answer|---)", differences, re.MULTILINE))


@pytest.mark.parametrize(("script", "ours", "theirs"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_difference(script: str, ours: str, theirs: str, address: str, redis_port: int):
    assert ask_zset(address, script.split("; "))[-1] == parse(ours)
    assert ask_redis(redis_port, script.split("; "))[-1] == parse(theirs)


def test_a_long_zadd_alone_keeps_the_small_encoding(address: str, redis_port: int):
    script = ["ZADD k" + " 1 a" * 129, "OBJECT ENCODING k"]
    assert ask_zset(address, script) == [1, "ziplist"]
    assert ask_redis(redis_port, script) == [1, "skiplist"]


def test_random_commands_reach_every_command_option_and_size(manual, address: str):
    assert RPC_OF.keys() - MAKERS.keys() == {"MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH"}
    steps = [step for seed in range(len(PROFILES)) for step in sequence(seed, 1000)]
    commands = [command for step in steps for command in step]
    accepted, refused, largest_store = set(), set(), 0
    for command, reply in zip(commands, ask_zset(address, list(map(line, commands))), strict=True):
        if reply == ERROR:
            refused.add(command[0])
        elif reply != "QUEUED":
            accepted.update((command[0], word) for word in command[:16])
            if command[0].endswith("STORE"):
                largest_store = max(largest_store, reply)
    for name in [*MAKERS, "EXEC"]:
        assert {(name, word) for word in [name, *keywords(manual.get(name, {}))]} <= accepted
    # These take almost any words.
    assert refused >= {*MAKERS, "EXEC"} - {"DEL", "UNLINK", "EXISTS", "PING"}
    assert largest_store > 4096
