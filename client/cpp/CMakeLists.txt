reaxis_library(client
  SOURCES client.cc connection.cc packer.cc replicas.cc transform.cc
  DEPS reaxis_exec
  PRIVATE_DEPS reaxis_wire)
target_include_directories(reaxis_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
add_library(reaxis::client ALIAS reaxis_client)
