package main

import (
	"context"
	"io"

	pb "example.com/transpose/reaxis/v1"
)

const chunkBytes = 1 << 20

// image is an input whose pixels the server decodes from a JPEG or PNG file.
func image(file []byte) *pb.Tensor {
	return &pb.Tensor{Dtype: pb.Dtype_DTYPE_UINT8, Shape: []int64{int64(len(file))}, Data: file,
		Encoding: pb.Encoding_ENCODING_IMAGE}
}

// upload sends the request without the data of its large inputs, and then that data in chunks.
func upload(stream pb.TensorService_TransformStreamClient, request *pb.TransformRequest) error {
	first := &pb.TransformRequest{Chain: request.Chain, Steps: request.Steps, Pipeline: request.Pipeline}
	var chunks []*pb.InputChunk
	for index, x := range request.Inputs {
		// Small inputs stay in the request, where the axes of permute(@name) have to be.
		if len(x.Data) <= 1024 {
			first.Inputs = append(first.Inputs, x)
			continue
		}
		first.Inputs = append(first.Inputs, &pb.Tensor{Name: x.Name, Dtype: x.Dtype, Shape: x.Shape, Encoding: x.Encoding})
		for start := 0; start < len(x.Data); start += chunkBytes {
			data := x.Data[start:]
			if len(data) > chunkBytes {
				data = data[:chunkBytes]
			}
			chunks = append(chunks, &pb.InputChunk{Input: int32(index), Data: data})
		}
	}

	if err := stream.Send(&pb.TransformStreamRequest{Part: &pb.TransformStreamRequest_Request{Request: first}}); err != nil {
		return err
	}
	for _, chunk := range chunks {
		if err := stream.Send(&pb.TransformStreamRequest{Part: &pb.TransformStreamRequest_Chunk{Chunk: chunk}}); err != nil {
			return err
		}
	}
	return stream.CloseSend()
}

// transform is like client.Apply, for inputs and results of any size.
func transform(ctx context.Context, client pb.TensorServiceClient, request *pb.TransformRequest) ([]*pb.Tensor, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.TransformStream(ctx)
	if err != nil {
		return nil, err
	}
	// io.EOF means that the server has ended the call, and Recv will say why.
	if err := upload(stream, request); err != nil && err != io.EOF {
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
