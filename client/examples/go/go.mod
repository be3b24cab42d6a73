module example.com/transpose

// Current protoc-gen-go writes code that needs Go 1.20, and these modules need 1.24.
go 1.24.0

require (
	google.golang.org/grpc v1.79.3
	google.golang.org/protobuf v1.36.11
)
