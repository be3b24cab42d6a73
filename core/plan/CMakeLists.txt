reaxis_library(plan
  SOURCES boxes.cc elementwise.cc explain.cc flow.cc fold_order.cc footprint.cc lower.cc lower_fold.cc plan.cc
          schedule.cc view.cc
  DEPS reaxis_ops)
