"""The same calls through each client, as a program would write them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar, cast

import grpc
import redis
from zset.v1 import zset_pb2 as pb
from zset.v1.zset_pb2_grpc import ZSetServiceStub

from harness import servers

KEY = "z"
REDIS_DEFAULT_HZ = 10

Entry = tuple[str, float]
T = TypeVar("T")


class Stubs:
    def __init__(self, channel: grpc.Channel) -> None:
        self.stub = ZSetServiceStub(channel)  # type: ignore[no-untyped-call]

    def add(self, entries: Sequence[Entry]) -> int:
        return int(self.stub.ZAdd(_zadd(entries)).count)

    def add_pipelined(self, batches: Sequence[Sequence[Entry]]) -> list[int]:
        requests: SimpleQueue[pb.PipelineRequest | None] = SimpleQueue()
        responses = self.stub.Pipeline(iter(requests.get, None))
        replies = (reply for response in responses for reply in response.replies)
        counts: list[int] = []
        for batch in batches:
            commands = [pb.Command(zadd=_zadd([entry])) for entry in batch]
            requests.put(pb.PipelineRequest(commands=commands))
            counts.extend(reply.zadd.count for reply in islice(replies, len(batch)))
        requests.put(None)
        return counts + [reply.zadd.count for reply in replies]

    def lowest(self, count: int) -> Sequence[Entry]:
        chunks = self.stub.ZRange(pb.ZRangeRequest(key=KEY, limit=count))
        return [(entry.member, entry.score) for chunk in chunks for entry in chunk.entries]


def _zadd(entries: Sequence[Entry]) -> pb.ZAddRequest:
    request = pb.ZAddRequest(key=KEY, ch=True)
    for member, score in entries:
        request.entries.add(member=member, score=score)
    return request


class RedisPy:
    def __init__(self, client: redis.Redis) -> None:
        self.client = client

    def add(self, entries: Sequence[Entry]) -> int:
        return cast(int, self.client.zadd(KEY, dict(entries), ch=True))

    def add_pipelined(self, batches: Sequence[Sequence[Entry]]) -> list[int]:
        pipeline = self.client.pipeline(transaction=False)
        counts: list[int] = []
        for batch in batches:
            for member, score in batch:
                pipeline.zadd(KEY, {member: score}, ch=True)
            counts.extend(pipeline.execute())
        return counts

    def lowest(self, count: int) -> Sequence[Entry]:
        return cast(list[Entry], self.client.zrange(KEY, 0, count - 1, withscores=True))


Client = Stubs | RedisPy


@contextmanager
def _pinned(server: AbstractContextManager[T], core: int) -> Iterator[T]:
    """A server inherits the cores of the thread that starts it."""
    own_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core])
    with server as address:
        os.sched_setaffinity(0, own_cores)
        yield address


@contextmanager
def zset(core: int) -> Iterator[Client]:
    with _pinned(servers.zset(), core) as address, grpc.insecure_channel(address) as channel:
        yield Stubs(channel)


@contextmanager
def peer(program: Path, core: int) -> Iterator[Client]:
    # Without it redis-py silently parses in Python, which would flatter zset.
    assert redis.utils.HIREDIS_AVAILABLE, "redis-py cannot use hiredis"
    with (
        _pinned(servers.redis(program, hz=REDIS_DEFAULT_HZ), core) as port,
        redis.Redis("127.0.0.1", port, decode_responses=True) as client,
    ):
        yield RedisPy(client)
