reaxis_library(test_process SOURCES process.cc DEPS reaxis_io)
target_compile_definitions(reaxis_test_process PRIVATE
  REAXIS_BIN_DIR="${PROJECT_BINARY_DIR}/bin")

reaxis_test(resources_test SOURCES resources_test.cc DEPS reaxis_server)
reaxis_fuzzer(kserve DEPS reaxis_server)
