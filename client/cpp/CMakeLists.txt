reaxis_library(client
  SOURCES client.cc column_major.cc connection.cc metadata.cc packer.cc replicas.cc transform.cc
          unary_policy.cc
  DEPS reaxis_io
  PRIVATE_DEPS reaxis_wire absl::hash)
target_include_directories(reaxis_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
add_library(reaxis::client_only ALIAS reaxis_client)

# The client needs no executor, but a program that links only reaxis::client may use an Engine too.
add_library(reaxis_client_and_core INTERFACE)
target_link_libraries(reaxis_client_and_core INTERFACE reaxis_client reaxis_exec)
add_library(reaxis::client ALIAS reaxis_client_and_core)
