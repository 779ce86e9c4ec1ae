"""A leaderboard from Python. Usage: python example.py HOST:PORT"""

import sys
from typing import cast

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status
from zset.v1 import zset_pb2 as pb
from zset.v1.zset_pb2_grpc import ZSetServiceStub

with grpc.insecure_channel(sys.argv[1]) as channel:
    client = ZSetServiceStub(channel)

    scores = {"apple": 50, "香蕉": 70, "cherry": 60}
    entries = [pb.Entry(member=member, score=score) for member, score in scores.items()]
    print("added", client.ZAdd(pb.ZAddRequest(key="fruit", entries=entries)).added)

    # A range arrives in chunks.
    for chunk in client.ZRange(pb.ZRangeRequest(key="fruit", rev=True, limit=2)):
        for entry in chunk.entries:
            print(f"{entry.member} {entry.score:g}")

    # In a pipeline, a failure is a reply like any other.
    commands = [
        pb.Command(zincrby=pb.ZIncrByRequest(key="fruit", member="apple", increment=25)),
        pb.Command(scard=pb.SCardRequest(key="fruit")),
        pb.Command(zrank=pb.ZRankRequest(key="fruit", member="durian")),
    ]
    for response in client.Pipeline(iter([pb.PipelineRequest(commands=commands)])):
        for reply in response.replies:
            match reply.WhichOneof("kind"):
                case "zincrby":
                    print(f"score {reply.zincrby.score:g}")
                case "zrank":
                    print("rank", reply.zrank.rank if reply.zrank.HasField("rank") else "absent")
                case "error":
                    print("failed", reply.error.reason)

    try:
        client.SAdd(pb.SAddRequest(key="fruit", members=["fig"]))
    except grpc.RpcError as error:
        info = ErrorInfo()
        rpc_status.from_call(cast(grpc.Call, error)).details[0].Unpack(info)
        print("refused", info.reason)
