reaxis_library(plan
  SOURCES
    cost.cc explain.cc fold_order.cc images.cc plan.cc reach.cc view.cc
    boxes/boxes.cc boxes/footprint.cc boxes/gather.cc boxes/labels.cc boxes/order.cc boxes/pairs.cc
    boxes/resample.cc boxes/rows.cc boxes/scan.cc
    chunks/bundles.cc chunks/chunk_plan.cc chunks/regions.cc chunks/walks.cc
    passes/build_passes.cc passes/chunk_picks.cc passes/elementwise.cc passes/flow.cc passes/fold.cc
    passes/gather.cc passes/order.cc passes/pairs.cc passes/resample.cc passes/uses.cc
    schedule/agenda.cc schedule/chunk_boxes.cc schedule/commit.cc schedule/copies.cc
    schedule/groups.cc schedule/ledger.cc schedule/makers.cc schedule/rows.cc schedule/schedule.cc
    schedule/streams.cc
  DEPS reaxis_images reaxis_ops)
