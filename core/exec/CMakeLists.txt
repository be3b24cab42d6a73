find_package(TBB CONFIG REQUIRED)

reaxis_library(exec
  SOURCES
    bundle_store.cc engine.cc executor.cc inputs.cc plan_cache.cc run_stores.cc task_runner.cc
    workers.cc
    folds/best_scores.cc folds/fold_box.cc folds/fold_pass.cc folds/label_folder.cc
    folds/label_pass.cc folds/label_states.cc folds/pair_scorer.cc folds/pairs_pass.cc
    folds/tile_folder.cc
    passes/cell_reader.cc passes/copy_pass.cc passes/gather_pass.cc passes/gatherer.cc
    passes/merge_pass.cc passes/order_pass.cc passes/order_stage.cc passes/resample_pass.cc
    passes/resample_tiles.cc passes/rows_pass.cc passes/scan_pass.cc passes/suppress_pass.cc
    tiles/copier.cc tiles/loaded_piece.cc tiles/operand_feed.cc tiles/program_runner.cc
    tiles/tile_reader.cc tiles/tiled_copy.cc
  DEPS reaxis_io reaxis_kernels reaxis_plan
  PRIVATE_DEPS TBB::tbb)
add_library(reaxis::core ALIAS reaxis_exec)
