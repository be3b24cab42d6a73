reaxis_library(wire
  SOURCES address.cc fields.cc grpc_types.cc reply.cc request.cc rope.cc secrets.cc steps.cc
          types.cc
  DEPS reaxis_ops reaxis_io reaxis_proto gRPC::grpc++)
