find_package(CLI11 CONFIG REQUIRED)

set(syntax syntax/arguments.cc syntax/completion.cc syntax/options.cc syntax/suggestions.cc
           syntax/syntax.cc syntax/values.cc)
reaxis_program(reaxis
  SOURCES chunk_streams.cc commands.cc destination.cc each.cc inputs.cc main.cc picking.cc
          rule_tasks.cc runner.cc tasks.cc terminal.cc timings.cc transform.cc
          labels/attributes.cc labels/axis_numbers.cc labels/coordinates.cc labels/labeller.cc
          show/explain.cc show/info.cc show/numerals.cc show/preview.cc show/status.cc
          show/variable_info.cc
          ${syntax}
  DEPS reaxis_client reaxis_exec reaxis_formats reaxis_pipelines reaxis_rules
       CLI11::CLI11 absl::time)
# These run once, on a few words, and take most of the time to compile.
set_source_files_properties(${syntax} PROPERTIES COMPILE_OPTIONS -O0)
if(TARGET reaxis-hdf5)
  add_dependencies(reaxis reaxis-hdf5)
endif()
