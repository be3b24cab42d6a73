reaxis_library(python SOURCES job.cc splitting.cc DEPS reaxis_embedded)
# Without the module it is there only for the linters.
set_target_properties(reaxis_python PROPERTIES EXCLUDE_FROM_ALL ON)

if(NOT REAXIS_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

add_custom_command(OUTPUT _native.cc
  COMMAND Python::Interpreter -m cython --cplus --module-name reaxis_core._native
          ${CMAKE_CURRENT_SOURCE_DIR}/_native.pyx -o _native.cc
  DEPENDS _native.pyx library.pxd
  VERBATIM)

# The package reaxis_core, ready to import from the folder python of the build.
add_library(reaxis_core MODULE ${CMAKE_CURRENT_BINARY_DIR}/_native.cc)
set_target_properties(reaxis_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/reaxis_core
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(reaxis_core PRIVATE reaxis_python Python::Module)
# With Python's stable ABI, one build serves 3.11 and every later release.
target_compile_definitions(reaxis_core PRIVATE Py_LIMITED_API=0x030B0000)
target_link_options(reaxis_core PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed)

foreach(file __init__.py _native.pyi py.typed)
  configure_file(reaxis_core/${file} ${PROJECT_BINARY_DIR}/python/reaxis_core/${file} COPYONLY)
endforeach()

install(TARGETS reaxis_core DESTINATION reaxis_core COMPONENT python EXCLUDE_FROM_ALL)
