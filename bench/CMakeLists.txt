if(REAXIS_BUILD_SERVICE)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(hwy CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  reaxis_program(reaxis-bench
    SOURCES kernel_bench.cc kernel_cases.cc kernel_check.cc memory_limits.cc
    DEPS reaxis_exec reaxis_test_support CLI11::CLI11 hwy::hwy nlohmann_json::nlohmann_json)
  add_subdirectory(service)
endif()

# Eigen picks its instructions when it is compiled, so it gets all that this processor has.
find_package(Eigen3 CONFIG QUIET)
if(Eigen3_FOUND)
  add_library(eigen_peer MODULE EXCLUDE_FROM_ALL eigen_peer.cc)
  reaxis_configure(eigen_peer)
  target_compile_options(eigen_peer PRIVATE -O3 -march=native -ffp-contract=fast
    -Wno-uninitialized) # GCC 12 raises it inside its own AVX-512 header.
  target_link_libraries(eigen_peer PRIVATE Eigen3::Eigen)
  set_target_properties(eigen_peer PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endif()
