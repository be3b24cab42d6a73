reaxis_library(base
  SOURCES machine.cc status.cc text.cc version.cc
  DEPS absl::status absl::statusor absl::strings absl::str_format absl::inlined_vector
       absl::cleanup absl::function_ref)
target_include_directories(reaxis_base PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
set_source_files_properties(version.cc PROPERTIES
  COMPILE_DEFINITIONS REAXIS_VERSION="${PROJECT_VERSION}")
