reaxis_library(plan
  SOURCES boxes.cc build_fold.cc build_gather.cc build_order.cc build_passes.cc cost.cc
          bundles.cc chunk_boxes.cc chunk_picks.cc chunk_plan.cc chunk_regions.cc
          elementwise.cc explain.cc flow.cc fold_order.cc footprint.cc gather_boxes.cc
          bounds.cc build_resample.cc images.cc label_boxes.cc ledger.cc resample_boxes.cc
          order_passes.cc pairs.cc pairs_boxes.cc plan.cc rows.cc rows_boxes.cc
          scan_boxes.cc uses.cc view.cc walks.cc
          schedule/agenda.cc schedule/commit.cc schedule/copies.cc schedule/groups.cc
          schedule/makers.cc schedule/schedule.cc schedule/streams.cc
  DEPS reaxis_images reaxis_ops)
