"""The stock Python client with its default settings: its traps, and replies past 4 MiB."""

import keyword
from collections.abc import Iterator
from datetime import timedelta

import grpc
import pytest
from zset.v1 import zset_pb2 as pb
from zset.v1.zset_pb2_grpc import ZSetServiceStub

from harness import servers

MILLION = 1_000_000


@pytest.fixture(scope="module")
def client() -> Iterator[ZSetServiceStub]:
    with servers.zset() as address, grpc.insecure_channel(address) as channel:
        client = ZSetServiceStub(channel)
        client.ZAdd(pb.ZAddRequest(key="z", entries=[pb.Entry(member="a", score=1)]))
        yield client


@pytest.fixture(scope="module")
def million(client: ZSetServiceStub) -> list[tuple[str, float]]:
    expected = [(f"member-{n}", n / 2) for n in range(MILLION)]
    for start in range(0, MILLION, 50_000):
        request = pb.ZAddRequest(key="million")
        for member, score in expected[start : start + 50_000]:
            request.entries.add(member=member, score=score)
        client.ZAdd(request)
    return expected


def assert_whole(chunks: list[pb.ZRangeResponse], expected: list[tuple[str, float]]):
    assert sum(chunk.ByteSize() for chunk in chunks) > 4 << 20
    assert [chunk.more for chunk in chunks] == [True] * (len(chunks) - 1) + [False]
    entries = (entry for chunk in chunks for entry in chunk.entries)
    for entry, pair in zip(entries, expected, strict=True):
        assert (entry.member, entry.score) == pair


def reason(error: grpc.RpcError) -> str:
    return dict(error.trailing_metadata())["zset-reason"]


def test_a_million_members_arrive_whole(client, million):
    assert_whole(list(client.ZRange(pb.ZRangeRequest(key="million"))), million)


def test_a_million_members_arrive_whole_in_a_pipeline(client, million):
    ping = pb.Command(ping=pb.PingRequest())
    commands = [ping, pb.Command(zrange=pb.ZRangeRequest(key="million")), ping]
    responses = client.Pipeline(iter([pb.PipelineRequest(commands=commands)]))
    first, *chunks, last = (reply for response in responses for reply in response.replies)
    assert first.ping.message == last.ping.message == "PONG"
    assert_whole([reply.zrange for reply in chunks], million)


def test_an_absent_rank_reads_as_zero(client):
    first, absent = (client.ZRank(pb.ZRankRequest(key="z", member=name)) for name in ("a", "b"))
    assert (first.rank, absent.rank, absent.score) == (0, 0, 0)
    assert (first.HasField("rank"), absent.HasField("rank")) == (True, False)


def test_none_is_unbounded_in_a_read_and_refused_in_a_removal(client):
    scores = pb.ScoreRange(min=0, max=None)
    assert client.ZCount(pb.ZCountRequest(key="z", range=scores)).count == 1
    with pytest.raises(grpc.RpcError) as refused:
        client.ZRemRangeByScore(pb.ZRemRangeByScoreRequest(key="z", range=scores))
    assert reason(refused.value) == "MISSING_FIELD"


def test_a_stream_fails_when_it_is_read(client):
    chunks = client.SMembers(pb.SMembersRequest(key="z"))
    with pytest.raises(grpc.RpcError) as refused:
        next(chunks)
    assert reason(refused.value) == "WRONG_TYPE"


def test_a_string_given_for_a_list_is_split_into_characters():
    assert list(pb.DelRequest(keys="fruit").keys) == ["f", "r", "u", "i", "t"]


def test_a_pipeline_takes_an_iterator_and_no_list(client):
    with pytest.raises(grpc.RpcError, match="Exception iterating requests"):
        list(client.Pipeline([pb.PipelineRequest()]))


def test_bytes_that_are_not_utf8_are_refused():
    with pytest.raises(ValueError, match=r"(?i)utf-8"):
        pb.Entry(member=b"\xff")


def test_a_timedelta_serves_as_a_duration(client):
    client.SAdd(pb.SAddRequest(key="brief", members=["a"]))
    assert client.Expire(pb.ExpireRequest(key="brief", ttl=timedelta(days=1))).applied
    assert client.Ttl(pb.TtlRequest(key="brief")).HasField("ttl")


def test_no_name_is_a_keyword():
    messages = pb.DESCRIPTOR.message_types_by_name.values()
    names = {field.name for message in messages for field in message.fields}
    assert "delete" in names
    assert names.isdisjoint(keyword.kwlist)
