reaxis_library(plan
  SOURCES boxes.cc cost.cc elementwise.cc explain.cc flow.cc fold_order.cc footprint.cc lower.cc lower_fold.cc plan.cc
          rows.cc rows_boxes.cc schedule.cc uses.cc view.cc
          lower_order.cc order_passes.cc scan_boxes.cc
          gather_boxes.cc label_boxes.cc lower_gather.cc
          pairs.cc pairs_boxes.cc
  DEPS reaxis_ops)

# GCC 12 merges the identical code of two InlinedVectors, and then finds one of them out of bounds.
set_source_files_properties(elementwise.cc lower_fold.cc lower_order.cc PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
