find_package(GTest CONFIG REQUIRED)

# reaxis_test(NAME SOURCES ... DEPS ...) makes one GoogleTest program and one CTest test.
function(reaxis_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS" ${ARGN})
  reaxis_program(${name} SOURCES ${ARG_SOURCES} DEPS ${ARG_DEPS} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # Test bodies gain nothing from the optimiser, and compile in half the time without it.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(fuzz)
add_subdirectory(support)
add_subdirectory(core/exec)
add_subdirectory(core/ops)
add_subdirectory(core/io)
add_subdirectory(core/kernels)
if(REAXIS_BUILD_SERVICE)
  add_subdirectory(core/formats)
  add_subdirectory(wire)
  add_subdirectory(server)
  add_subdirectory(client/cpp)
endif()
