reaxis_library(wire
  SOURCES address.cc fields.cc grpc_types.cc peer_sockets.cc reply.cc request.cc rope.cc
          stalled_connections.cc steps.cc token.cc types.cc
  DEPS reaxis_io reaxis_kernels reaxis_ops reaxis_proto gRPC::grpc++)
