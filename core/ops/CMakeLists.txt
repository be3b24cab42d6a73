file(GLOB steps CONFIGURE_DEPENDS steps/*.cc)
reaxis_library(ops
  SOURCES
    argument_types.cc arguments.cc calls.cc checks.cc expression.cc foreign_names.cc functions.cc
    input_checks.cc lowering.cc number.cc operand.cc order.cc parse.cc pattern.cc print.cc
    reductions.cc resolve.cc scanner.cc step.cc step_error.cc step_table.cc term.cc value.cc
    axis_labels.cc chain_cache.cc indices.cc label_quantiles.cc labels.cc name_clash.cc names.cc ${steps}
  DEPS reaxis_tensor)
