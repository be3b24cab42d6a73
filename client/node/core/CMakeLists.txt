# Node's headers lie beside the program, and any release's will do.
find_program(REAXIS_NODE node)
cmake_path(GET REAXIS_NODE PARENT_PATH node_bin)
find_path(REAXIS_NODE_HEADERS node_api.h HINTS ${node_bin}/../include PATH_SUFFIXES node)
if(NOT REAXIS_NODE_HEADERS)
  return()
endif()

reaxis_library(node SOURCES call.cc module.cc value.cc DEPS reaxis_embedded)
set_target_properties(reaxis_node PROPERTIES EXCLUDE_FROM_ALL ON)
target_include_directories(reaxis_node SYSTEM PRIVATE ${REAXIS_NODE_HEADERS})

# The package reaxis-core, in the folder node of the build. tools/pack.sh adds its libraries.
add_library(reaxis_node_core MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:reaxis_node>)
set_target_properties(reaxis_node_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/node
  OUTPUT_NAME core PREFIX "" SUFFIX .node BUILD_RPATH $ORIGIN/lib)
target_link_libraries(reaxis_node_core PRIVATE reaxis_embedded)
# The older kind of search path holds for the libraries' own libraries too.
target_link_options(reaxis_node_core PRIVATE LINKER:--disable-new-dtags LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
configure_file(package.json.in ${PROJECT_BINARY_DIR}/node/package.json)
configure_file(index.js ${PROJECT_BINARY_DIR}/node/index.js COPYONLY)
