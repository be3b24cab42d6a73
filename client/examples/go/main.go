// Transpose transposes a matrix larger than one message on a reaxis server, then makes a mistake.
//
//	go generate && go mod tidy && go run . [HOST:PORT]
package main

//go:generate protoc -I ../../../proto --go_out=. --go-grpc_out=. reaxis/v1/tensor_service.proto

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/transpose/reaxis/v1"
)

const chunkBytes = 1 << 20

// upload sends the request, then the tensor's data in chunks.
func upload(stream pb.TensorService_TransformStreamClient, x *pb.Tensor, chain string) error {
	request := &pb.TransformRequest{Inputs: []*pb.Tensor{{Dtype: x.Dtype, Shape: x.Shape}}, Chain: chain}
	err := stream.Send(&pb.TransformStreamRequest{Part: &pb.TransformStreamRequest_Request{Request: request}})
	for start := 0; start < len(x.Data) && err == nil; start += chunkBytes {
		chunk := &pb.InputChunk{Input: 0, Data: x.Data[start:]}
		if len(chunk.Data) > chunkBytes {
			chunk.Data = chunk.Data[:chunkBytes]
		}
		err = stream.Send(&pb.TransformStreamRequest{Part: &pb.TransformStreamRequest_Chunk{Chunk: chunk}})
	}
	if err != nil {
		return err
	}
	return stream.CloseSend()
}

// transform runs a chain on x and returns its results.
func transform(ctx context.Context, client pb.TensorServiceClient, x *pb.Tensor, chain string) ([]*pb.Tensor, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := client.TransformStream(ctx)
	if err != nil {
		return nil, err
	}
	// io.EOF means that the server has ended the call, and Recv will say why.
	if err := upload(stream, x, chain); err != nil && err != io.EOF {
		return nil, err
	}

	var results []*pb.Tensor
	for {
		reply, err := stream.Recv()
		if err == io.EOF {
			return results, nil
		}
		if err != nil {
			return nil, err
		}
		for _, output := range reply.GetHeader().GetOutputs() {
			results = append(results, &pb.Tensor{Name: output.Name, Dtype: output.Dtype, Shape: output.Shape})
		}
		if chunk := reply.GetChunk(); chunk != nil {
			results[chunk.Output].Data = append(results[chunk.Output].Data, chunk.Data...)
		}
	}
}

func main() {
	address := "localhost:50051"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	// Calls go round robin over the addresses of the name. Without "dns:///", Dial would hand the
	// name to the dialer unresolved, and one replica would get them all.
	// Every gRPC from 1.33 on has these functions. From 1.63 on, grpc.NewClient is preferred.
	conn, err := grpc.Dial("dns:///"+address, grpc.WithInsecure(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	client := pb.NewTensorServiceClient(conn)

	const rows, columns = 1500, 2000
	matrix := &pb.Tensor{Dtype: pb.Dtype_DTYPE_FLOAT32, Shape: []int64{rows, columns}}
	for i := 0; i < rows*columns; i++ {
		matrix.Data = binary.LittleEndian.AppendUint32(matrix.Data, math.Float32bits(float32(i)))
	}

	results, err := transform(context.Background(), client, matrix, "permute(1,0)")
	if err != nil {
		log.Fatal(err)
	}
	at := func(i int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(results[0].Data[4*i:])) }
	fmt.Printf("shape %v: %.0f %.0f ... %.0f\n", results[0].Shape, at(0), at(1), at(rows*columns-1))

	_, err = transform(context.Background(), client, matrix, "permute(1,2)")
	if status.Code(err) != codes.InvalidArgument {
		log.Fatalf("wanted InvalidArgument, got %v", err)
	}
	fmt.Println("refused:", status.Convert(err).Message())
}
