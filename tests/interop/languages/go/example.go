// A leaderboard from Go. Usage: go run . HOST:PORT
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/app/zset/v1"
)

func main() {
	conn := must(grpc.Dial(os.Args[1], grpc.WithInsecure()))
	defer conn.Close()
	ctx, client := context.Background(), pb.NewZSetServiceClient(conn)

	added := must(client.ZAdd(ctx, &pb.ZAddRequest{Key: "fruit", Entries: []*pb.Entry{
		{Member: proto.String("apple"), Score: proto.Float64(50)},
		{Member: proto.String("香蕉"), Score: proto.Float64(70)},
		{Member: proto.String("cherry"), Score: proto.Float64(60)},
	}}))
	fmt.Println("added", added.GetAdded())

	// A range arrives in chunks.
	top := must(client.ZRange(ctx, &pb.ZRangeRequest{Key: "fruit", Rev: true, Limit: proto.Int64(2)}))
	each(top.Recv, func(chunk *pb.ZRangeResponse) {
		for _, entry := range chunk.Entries {
			fmt.Println(entry.GetMember(), entry.GetScore())
		}
	})

	// In a pipeline, a failure is a reply like any other.
	pipeline := must(client.Pipeline(ctx))
	go func() {
		// If sending fails, Recv reports why.
		defer pipeline.CloseSend()
		pipeline.Send(&pb.PipelineRequest{Commands: []*pb.Command{
			{Kind: &pb.Command_Zincrby{Zincrby: &pb.ZIncrByRequest{
				Key: "fruit", Member: proto.String("apple"), Increment: proto.Float64(25),
			}}},
			{Kind: &pb.Command_Scard{Scard: &pb.SCardRequest{Key: "fruit"}}},
			{Kind: &pb.Command_Zrank{Zrank: &pb.ZRankRequest{Key: "fruit", Member: proto.String("durian")}}},
		}})
	}()
	each(pipeline.Recv, func(response *pb.PipelineResponse) {
		for _, reply := range response.Replies {
			switch kind := reply.Kind.(type) {
			case *pb.Reply_Zincrby:
				fmt.Println("score", kind.Zincrby.GetScore())
			case *pb.Reply_Zrank:
				if rank := kind.Zrank.Rank; rank != nil {
					fmt.Println("rank", *rank)
				} else {
					fmt.Println("rank absent")
				}
			case *pb.Reply_Error:
				fmt.Println("failed", kind.Error.GetReason())
			}
		}
	})

	_, err := client.SAdd(ctx, &pb.SAddRequest{Key: "fruit", Members: []string{"fig"}})
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			fmt.Println("refused", info.Reason)
		}
	}
}

// each visits the messages of a stream until it ends.
func each[T any](recv func() (T, error), visit func(T)) {
	for {
		message, err := recv()
		if err == io.EOF {
			return
		}
		visit(must(message, err))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
