"""`zset-cli import` from a real Redis and a real Valkey, as docs/moving.md describes it."""

import math
import os
import random
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from zset.v1 import zset_pb2 as pb
from zset.v1.zset_pb2_grpc import ZSetServiceStub

from harness import servers
from harness.paths import HOME, binary
from harness.programs import attempt, output

Word = bytes | str | int | float
# More than a page of Redis's and a batch of zset's.
MANY = 20_000


@dataclass
class Move:
    """A source, a zset server, and the way from one to the other."""

    port: int
    address: str
    zset: ZSetServiceStub

    def load(self, commands: Iterable[Sequence[Word]]) -> None:
        stream = bytearray()
        for command in commands:
            stream += b"*%d\r\n" % len(command)
            for word in command:
                data = word if isinstance(word, bytes) else str(word).encode()
                stream += b"$%d\r\n%s\r\n" % (len(data), data)
        pipe = ["redis-cli", "-p", str(self.port), "--pipe"]
        subprocess.run(pipe, input=stream, capture_output=True, check=True)

    def ask(self, *words: str) -> str:
        return output("redis-cli", "-p", str(self.port), *words)

    def run(
        self, *flags: str, url: str = "redis://{}", **variables: str
    ) -> subprocess.CompletedProcess[str]:
        source = url.format(f"127.0.0.1:{self.port}")
        words = ["import", source, "--addr", self.address, *flags]
        return attempt(binary("zset-cli"), *words, **variables)

    def succeed(self, *flags: str, url: str = "redis://{}", **variables: str) -> str:
        done = self.run(*flags, url=url, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def keys(self) -> set[str]:
        return {key for chunk in self.zset.Scan(pb.ScanRequest()) for key in chunk.keys}

    def entries(self, key: str) -> list[tuple[str, float]]:
        chunks = self.zset.ZRange(pb.ZRangeRequest(key=key))
        return [(entry.member, entry.score) for chunk in chunks for entry in chunk.entries]

    def members(self, key: str) -> list[str]:
        chunks = self.zset.SMembers(pb.SMembersRequest(key=key))
        return [member for chunk in chunks for member in chunk.members]

    def expiry(self, key: str) -> int | None:
        reply = self.zset.Ttl(pb.TtlRequest(key=key))
        return reply.at.ToMilliseconds() if reply.HasField("at") else None

    def assert_equal(self, key: str) -> None:
        lines = self.ask("ZRANGE", key, "0", "-1", "WITHSCORES").splitlines()
        theirs = list(zip(lines[::2], map(float, lines[1::2]), strict=True))
        ours = self.entries(key)
        assert len(ours) == len(theirs) > 0
        assert [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]][:3] == []


@pytest.fixture(params=["redis", "valkey"])
def move(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, address: str):
    # Valkey also installs itself under Redis's names.
    if request.param == "valkey":
        monkeypatch.setenv("PATH", str(HOME / "valkey/bin"), prepend=os.pathsep)
    with servers.redis() as port, grpc.insecure_channel(address) as channel:
        move = Move(port, address, ZSetServiceStub(channel))
        assert ("valkey_version" in move.ask("INFO")) == (request.param == "valkey")
        yield move


def doubles(count: int) -> Iterator[float]:
    """Of every size, with all their bits in use."""
    bits = random.Random(count)
    while count:
        (double,) = struct.unpack("d", bits.randbytes(8))
        if not math.isnan(double):
            count -= 1
            yield double


def test_scores_and_text_are_exact_in_every_encoding(move: Move):
    edges = [math.inf, -math.inf, 5e-324, 1.7976931348623157e308, 0.1, 2.0**53 + 2, 2.0**63, -7.0]
    texts = ["", " ", "香蕉", "a\r\nb", "\0", "007", "-1", "=1"]
    wanted = {
        "small": dict(zip(texts, edges, strict=True)),
        "packed": {f"m{n}": score for n, score in enumerate(doubles(128))},
        "large": {f"m{n}": score for n, score in enumerate([*doubles(MANY), *edges])},
    }
    sets = {"numbers": ["1", "-5"], "茶 \n": texts, "crowd": [f"m{n}" for n in range(MANY)]}
    move.load(("ZADD", key, s, m) for key, scores in wanted.items() for m, s in scores.items())
    move.load(("SADD", key, *members) for key, members in sets.items())
    assert move.succeed() == "Imported 6 keys with 40,154 members.\n"
    assert move.keys() == wanted.keys() | sets.keys()
    for key, scores in wanted.items():
        assert dict(move.entries(key)) == scores
    for key, members in sets.items():
        assert move.members(key) == sorted(members)


def test_a_million_members_are_equal(move: Move):
    move.load(("ZADD", "k", score, f"player:{n}") for n, score in enumerate(doubles(1_000_000)))
    assert move.succeed() == "Imported 1 key with 1,000,000 members.\n"
    move.assert_equal("k")


def test_an_interrupted_import_leaves_nothing_of_its_key(move: Move):
    move.load(("SADD", "k", *range(n, n + 1000)) for n in range(0, 1_000_000, 1000))
    words = ["import", f"redis://127.0.0.1:{move.port}", "--addr", move.address]
    with subprocess.Popen([binary("zset-cli"), *words], stderr=subprocess.PIPE) as process:
        while not move.keys():
            assert process.poll() is None
        # With the source paused, no write is under way when the signal comes.
        move.ask("CLIENT", "PAUSE", "60000")
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith(b"after importing 0 keys: interrupted\n")
    assert (process.returncode, move.keys()) == (1, set())


def test_many_keys_keep_their_expiry_and_other_types_are_counted(move: Move):
    at = 4_000_000_000_123
    move.load(("SADD", f"s{n}", n) for n in range(5000))
    move.load(("ZADD", key, n, n) for key in ("large", "lasting") for n in range(MANY))
    move.load(("PEXPIREAT", key, at) for key in ("s7", "large"))
    move.load([("PEXPIREAT", "s8", 2**62), ("SET", "a", 1), ("SET", b"\xff", 1)])
    move.load([("HSET", "h", "f", 1), ("SELECT", 3), ("SADD", "elsewhere", 1)])
    assert move.succeed().splitlines() == [
        "Imported 5,002 keys with 45,000 members.",
        "Skipped 1 key of type hash.",
        "Skipped 2 keys of type string.",
        "zset-cli: database 3 has keys too; /3 in the address reads it",
        'zset-cli: the expiry of "s8" was brought forward to the year 9999',
    ]
    assert len(move.keys()) == 5002
    expiries = [move.expiry(key) for key in ("s7", "large", "s6", "lasting", "s8")]
    assert expiries == [at, at, None, None, 253_402_300_799_999]


def test_without_pexpiretime_the_time_left_is_copied(move: Move):
    at = 4_000_000_000_000
    move.load([("SADD", "s", 1), ("SADD", "t", 1), ("PEXPIREAT", "s", at)])
    move.ask("ACL", "SETUSER", "default", "-pexpiretime")
    move.succeed()
    assert move.expiry("s") == pytest.approx(at, abs=3_600_000)
    assert move.expiry("t") is None


def test_what_zset_cannot_hold_is_named_and_the_rest_is_copied(move: Move):
    move.load(("SADD", key, "m") for key in (b"caf\xe9", "", "k" * 65537))
    move.load([("SADD", "s", b"\xff\x1b", "ok", "m" * (2**20 + 1)), ("SADD", "none", b"\x80")])
    done = move.run()
    assert (done.returncode, done.stdout) == (1, "Imported 1 key with 1 member.\n")
    for part in [
        r'the key "caf\xe9": it is not UTF-8',
        'the key "": it is empty',
        'k"…: it has 65537 bytes',
        r'the member "\xff\x1b" of "s": it is not UTF-8; see --hex',
        'm"… of "s": it has 1048577 bytes',
        "6 names left out",
    ]:
        assert part in done.stderr
    assert (move.keys(), move.members("s")) == ({"s"}, ["ok"])


def test_hex_keeps_members_distinct_and_in_order(move: Move):
    mixed = [b"ff", b"\xff", b"", b"\x00", b"z"]
    large = [b"m%d" % n for n in range(5 * MANY)]
    move.load(("ZADD", "mixed", 0, member) for member in mixed)
    # In at least one of these, the binary member comes after the first batch.
    keys = {f"large{n}": bytes([0x80 + n]) for n in range(6)}
    move.load(("SADD", key, *large, odd) for key, odd in keys.items())
    move.load([("SADD", "text", "a")])
    assert 'the members of "mixed" are stored as hex' in move.succeed("--hex")
    assert move.keys() == {"mixed", "text", *keys}
    assert move.entries("mixed") == [(member.hex(), 0) for member in sorted(mixed)]
    for key, odd in keys.items():
        assert move.members(key) == [member.hex() for member in sorted([*large, odd])]
    assert move.members("text") == ["a"]

    printed = move.succeed("--hex=always", "--match", "t*", "--replace")
    assert (printed, move.members("text")) == ("Imported 1 key with 1 member.\n", ["61"])


def test_existing_keys_are_kept_unless_they_may_be_replaced(move: Move):
    move.load([*(("ZADD", "large", n, n) for n in range(MANY)), ("ZADD", "new", 1, "m")])
    move.zset.SAdd(pb.SAddRequest(key="large", members=["old"]))
    done = move.run()
    assert done.returncode == 1
    assert 'the key "large" exists' in done.stderr
    assert (move.keys(), move.members("large")) == ({"large", "new"}, ["old"])
    move.succeed("--replace")
    move.assert_equal("large")


def test_members_that_stay_are_copied_while_others_come_and_go(move: Move):
    move.load(("ZADD", "k", n, f"stays{n}") for n in range(5 * MANY))
    churn = """
        for n = 1, 200 do
            local member = 'moves' .. redis.call('INCR', 'count') % 150000
            if redis.call('ZADD', 'k', -1, member) == 0 then redis.call('ZREM', 'k', member) end
        end
    """
    writer = ["redis-cli", "-p", str(move.port), "-r", "100000", "EVAL", churn, "0"]
    with subprocess.Popen(writer, stdout=subprocess.DEVNULL) as process:
        try:
            move.succeed()
            assert process.poll() is None
        finally:
            process.kill()
    staying = [entry for entry in move.entries("k") if entry[1] >= 0]
    assert staying == [(f"stays{n}", n) for n in range(5 * MANY)]


def test_passwords_work_and_are_never_shown(move: Move):
    move.load([("SELECT", 2), ("SADD", "s", "m")])
    move.ask("ACL", "SETUSER", "mover", "on", ">hush/1", "~*", "+@read", "+select")
    move.ask("CONFIG", "SET", "requirepass", "hush2")
    for url, cause in [
        ("redis://{}/2", "Authentication required"),
        ("redis://:hush3@{}/2", "WRONGPASS"),
        ("redis://mover:hush/1@{}/2", "%2F"),
        ("redis://:hush2@{}/two", "the address is not"),
        ("redis://:hush2@{}/99", "out of range"),
        ("rediz://:hush2@{}", "the address is not"),
    ]:
        done = move.run(url=url)
        assert (done.returncode, move.keys()) == (1, set())
        assert cause in done.stderr
        assert "hush" not in done.stdout + done.stderr
    imported = "Imported 1 key with 1 member.\n"
    assert move.succeed(url="redis://mover:hush%2F1@{}/2") == imported
    assert move.succeed("--replace", url="redis://{}/2", REDISCLI_AUTH="hush2") == imported


def test_a_server_that_echoes_the_password_does_not_show_it(address: str):
    flags = ["--bind", "127.0.0.1", "--save", "", "--rename-command", "AUTH", ""]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ["redis-server", "--port", port, *flags, "--rename-command", "HELLO", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            url = f"redis://:hush@127.0.0.1:{port}"
            done = attempt(binary("zset-cli"), "import", url, "--addr", address)
        finally:
            server.kill()
    assert done.returncode == 1
    assert "hush" not in done.stderr


def test_tls_checks_the_certificate(move: Move, tmp_path: Path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    output("openssl", *request.split(), *extensions.split(), "-keyout", key, "-out", certificate)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    files = ["tls-cert-file", certificate, "tls-key-file", key]
    assert move.ask("CONFIG", "SET", *files, "tls-auth-clients", "no", "tls-port", port) == "OK\n"
    move.load([("SADD", "s", "m")])

    url = f"rediss://127.0.0.1:{port}"
    untrusted = move.run(url=url)
    assert (untrusted.returncode, move.keys()) == (1, set())
    assert "certificate" in untrusted.stderr
    move.succeed(url=url, SSL_CERT_FILE=certificate)
    assert move.members("s") == ["m"]
