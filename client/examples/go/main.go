// This program calls a reaxis server with matrices larger than one message, and makes a mistake.
// Given a JPEG or PNG file, it also sends that to a chain, and to a pipeline of the server's.
//
//	go generate && go mod tidy && go run . [HOST:PORT [IMAGE [PIPELINE]]]
package main

//go:generate protoc -I ../../../proto --go_out=. --go-grpc_out=. reaxis/v1/tensor_service.proto

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/transpose/reaxis/v1"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// counting is a float32 matrix that holds 0, 1, 2 and so on.
func counting(name string, rows, columns int64) *pb.Tensor {
	x := &pb.Tensor{Name: name, Dtype: pb.Dtype_DTYPE_FLOAT32, Shape: []int64{rows, columns}}
	for i := int64(0); i < rows*columns; i++ {
		x.Data = binary.LittleEndian.AppendUint32(x.Data, math.Float32bits(float32(i)))
	}
	return x
}

// show prints the name and shape of each result, and the ends of one that is float32.
func show(results []*pb.Tensor) {
	for _, x := range results {
		fmt.Print(x.Name, " ", x.Shape)
		if x.Dtype == pb.Dtype_DTYPE_FLOAT32 && len(x.Data) >= 8 {
			at := func(offset int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(x.Data[offset:])) }
			fmt.Printf(": %.7g %.7g ... %.7g", at(0), at(4), at(len(x.Data)-4))
		}
		fmt.Println()
	}
}

func sendMatrices(ctx context.Context, client pb.TensorServiceClient) {
	// The first input flows through the chain, which reads the others by name.
	inputs := []*pb.Tensor{counting("", 1500, 2000), counting("bias", 1, 2000)}
	results, err := transform(ctx, client, &pb.TransformRequest{Inputs: inputs,
		Chain: "moved = permute(1,0); shifted = sub(@bias); @moved, @shifted"})
	check(err)
	show(results)

	_, err = transform(ctx, client, &pb.TransformRequest{Inputs: inputs[:1], Chain: "permute(1,2)"})
	if status.Code(err) != codes.InvalidArgument {
		log.Fatalf("wanted InvalidArgument, got %v", err)
	}
	fmt.Println("refused:", status.Convert(err).Message())
}

func sendImage(ctx context.Context, client pb.TensorServiceClient, path, pipeline string) {
	file, err := os.ReadFile(path)
	check(err)
	photo := []*pb.Tensor{image(file)}
	results, err := transform(ctx, client, &pb.TransformRequest{Inputs: photo,
		Chain: "rgb() | resize([224,224]) | cast(float32)"})
	check(err)
	show(results)

	if pipeline != "" {
		// Where the request and the reply each fit in 4 MiB, the generated code is all it takes.
		reply, err := client.Apply(ctx, &pb.TransformRequest{Inputs: photo, Pipeline: pipeline})
		check(err)
		show(reply.Outputs)
	}
}

func main() {
	flag.Parse()
	address := flag.Arg(0)
	if address == "" {
		address = "localhost:50051"
	}
	// Calls go round robin over the addresses of the name. Without "dns:///", Dial would hand the
	// name to the dialer unresolved, and one replica would get them all.
	// Every gRPC from 1.33 on has these functions. From 1.63 on, grpc.NewClient is preferred.
	conn, err := grpc.Dial("dns:///"+address, grpc.WithInsecure(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`))
	check(err)
	defer conn.Close()
	client := pb.NewTensorServiceClient(conn)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	sendMatrices(ctx, client)
	if flag.NArg() > 1 {
		sendImage(ctx, client, flag.Arg(1), flag.Arg(2))
	}
}
