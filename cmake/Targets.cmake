# How every target of the project is compiled.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # Only the kernels gain from -O3, and they ask for it themselves.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(REAXIS_SANITIZE)
  add_compile_options(-fsanitize=${REAXIS_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${REAXIS_SANITIZE})
endif()

function(reaxis_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers
    # A multiply and add fused at the compiler's choice would make results depend on inlining.
    -ffp-contract=off
    # Messages then name files from the project's root, and checkouts can share a compiler cache.
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
    # GCC 12 raises these inside the standard library and abseil for correct code.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds -Wno-maybe-uninitialized -Wno-restrict>
    $<$<BOOL:${REAXIS_WERROR}>:-Werror>)
  # Most of the time to compile a source goes into headers that its neighbours include too.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${REAXIS_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    # A source that includes itself once for each SIMD target cannot be joined with others.
    file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target.h")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH parent)
      cmake_path(GET parent FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  # The optimiser doubles the time to compile with sanitizers, and these do little for each byte.
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(REAXIS_SANITIZE AND NOT REAXIS_SANITIZE MATCHES fuzzer
     AND folder MATCHES "^(client|wire|server)")
    target_compile_options(${target} PRIVATE -O0)
  endif()
endfunction()

# reaxis_library(NAME SOURCES ... [DEPS ...] [PRIVATE_DEPS ...]) makes the library reaxis_NAME.
function(reaxis_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS;PRIVATE_DEPS" ${ARGN})
  add_library(reaxis_${name} STATIC ${ARG_SOURCES})
  reaxis_configure(reaxis_${name})
  target_compile_features(reaxis_${name} PUBLIC cxx_std_20)
  target_link_libraries(reaxis_${name} PUBLIC ${ARG_DEPS} PRIVATE ${ARG_PRIVATE_DEPS})
endfunction()

# reaxis_program(NAME SOURCES ... DEPS ...)
function(reaxis_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  reaxis_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARG_DEPS})
endfunction()
