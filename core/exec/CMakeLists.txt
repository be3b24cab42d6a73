find_package(TBB CONFIG REQUIRED)

reaxis_library(exec
  SOURCES best_scores.cc cell_reader.cc copier.cc copy_pass.cc engine.cc executor.cc fold_box.cc
          bundle_store.cc
          fold_pass.cc gather_pass.cc gatherer.cc inputs.cc label_folder.cc label_pass.cc
          label_states.cc loaded_piece.cc merge_pass.cc operand_feed.cc order_pass.cc order_stage.cc
          pair_scorer.cc pairs_pass.cc program_runner.cc rows_pass.cc run_stores.cc scan_pass.cc
          plan_cache.cc
          resample_pass.cc resample_tiles.cc suppress_pass.cc
          task_runner.cc tile_folder.cc tile_reader.cc tiled_copy.cc workers.cc
  DEPS reaxis_io reaxis_kernels reaxis_plan
  PRIVATE_DEPS TBB::tbb)
add_library(reaxis::core ALIAS reaxis_exec)
