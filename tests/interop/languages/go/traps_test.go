// Shows each claim of the guide's Go section, against the server at ZSET_ADDR.
package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/app/zset/v1"
)

var (
	ctx    = context.Background()
	client = pb.NewZSetServiceClient(must(grpc.Dial(os.Getenv("ZSET_ADDR"), grpc.WithInsecure())))
)

func TestGetterHidesAnAbsentRank(t *testing.T) {
	reply := must(client.ZRank(ctx, &pb.ZRankRequest{Key: "missing", Member: proto.String("a")}))
	if reply.GetRank() != 0 || reply.Rank != nil {
		t.Fatal(reply)
	}
}

func TestStreamFailsAtRecv(t *testing.T) {
	stream := must(client.ZRange(ctx, &pb.ZRangeRequest{Key: "z", Limit: proto.Int64(-1)}))
	if _, err := stream.Recv(); status.Code(err) != codes.InvalidArgument {
		t.Fatal(err)
	}
}

func TestInvalidUTF8IsNotSent(t *testing.T) {
	_, err := client.SAdd(ctx, &pb.SAddRequest{Key: "s", Members: []string{"\xff"}})
	if status.Code(err) != codes.Internal || !strings.Contains(err.Error(), "marshaling") {
		t.Fatal(err)
	}
}
