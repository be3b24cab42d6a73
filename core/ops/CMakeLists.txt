reaxis_library(ops
  SOURCES
    arguments.cc fold_steps.cc join_steps.cc layout_steps.cc lowering.cc parse.cc pattern.cc
    pattern_steps.cc print.cc reductions.cc resolve.cc scanner.cc step_error.cc value_steps.cc
    input_checks.cc
  DEPS reaxis_tensor)
