# reaxis_fuzzer(NAME DEPS ...) makes the program NAME_fuzz from NAME_fuzz.cc, and a test that runs
# it on each file of corpus/NAME. Under the fuzz preset the program is libFuzzer's.
function(reaxis_fuzzer name)
  cmake_parse_arguments(ARG "" "" "DEPS" ${ARGN})
  set(program ${name}_fuzz)
  set(corpus ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/corpus/${name})
  reaxis_program(${program} SOURCES ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${program}.cc DEPS ${ARG_DEPS})
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(REAXIS_SANITIZE MATCHES fuzzer)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
    add_test(NAME ${program} COMMAND ${program} -runs=0 ${corpus})
  else()
    target_link_libraries(${program} PRIVATE fuzz_replay)
    add_test(NAME ${program} COMMAND ${program} ${corpus})
  endif()
endfunction()

add_library(fuzz_replay OBJECT EXCLUDE_FROM_ALL replay.cc)
reaxis_configure(fuzz_replay)
