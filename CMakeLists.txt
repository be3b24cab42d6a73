cmake_minimum_required(VERSION 3.25)
project(reaxis
  VERSION 0.1.0
  DESCRIPTION "Permutes, computes on and reduces tensors, in process or over gRPC"
  LANGUAGES C CXX)

option(REAXIS_BUILD_SERVICE "Build the server, the client and the CLI, which need gRPC"
       ${PROJECT_IS_TOP_LEVEL})
option(REAXIS_BUILD_TESTS "Build the tests and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(REAXIS_BUILD_PYTHON "Build the Python module reaxis_core, which needs Cython" OFF)
option(REAXIS_BUILD_NODE "Offer the target reaxis_node_core, if Node's headers are found"
       ${REAXIS_BUILD_TESTS})
option(REAXIS_UNITY_BUILD "Compile the sources of each folder as one file" ON)
option(REAXIS_WERROR "Treat compiler warnings as errors" OFF)
set(REAXIS_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(cmake/Targets.cmake)

add_subdirectory(core)

if(REAXIS_BUILD_SERVICE)
  # gRPC also finds the Protocol Buffers that it was built with.
  find_package(gRPC CONFIG REQUIRED)
  add_subdirectory(core/formats)
  add_subdirectory(proto)
  add_subdirectory(wire)
  add_subdirectory(server)
  add_subdirectory(client/cpp)
  add_subdirectory(client/cli)
endif()

if(REAXIS_BUILD_NODE OR REAXIS_BUILD_PYTHON OR REAXIS_BUILD_TESTS)
  add_subdirectory(client/embedded)
  add_subdirectory(client/python/core)
endif()
if(REAXIS_BUILD_NODE)
  add_subdirectory(client/node/core)
endif()

if(REAXIS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
