find_package(CLI11 CONFIG REQUIRED)

reaxis_program(reaxis
  SOURCES arguments.cc chunk_streams.cc commands.cc completion.cc destination.cc each.cc info.cc inputs.cc
          main.cc numerals.cc picking.cc preview.cc runner.cc
          attributes.cc axis_numbers.cc coordinates.cc labeller.cc variable_info.cc
          rule_listing.cc rule_tasks.cc status.cc
          suggestions.cc syntax.cc tasks.cc terminal.cc values.cc
  DEPS reaxis_client reaxis_exec reaxis_formats reaxis_pipelines reaxis_rules
       CLI11::CLI11 absl::time)
# These run once, on a few words, and take most of the time to compile.
set_source_files_properties(arguments.cc completion.cc suggestions.cc syntax.cc
  PROPERTIES COMPILE_OPTIONS -O0)
if(TARGET reaxis-hdf5)
  add_dependencies(reaxis reaxis-hdf5)
endif()
