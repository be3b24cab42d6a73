find_package(TBB CONFIG REQUIRED)

reaxis_library(exec
  SOURCES copier.cc copy_pass.cc engine.cc executor.cc fold_box.cc fold_pass.cc
          inputs.cc loaded_piece.cc operand_feed.cc program_runner.cc rows_pass.cc run_stores.cc  task_runner.cc tile_folder.cc tile_reader.cc tiled_copy.cc workers.cc
          merge_pass.cc order_pass.cc order_stage.cc scan_pass.cc
          cell_reader.cc gather_pass.cc gatherer.cc label_folder.cc label_pass.cc label_states.cc
          best_scores.cc pair_scorer.cc pairs_pass.cc
  DEPS reaxis_io reaxis_kernels reaxis_plan
  PRIVATE_DEPS TBB::tbb)
add_library(reaxis::core ALIAS reaxis_exec)

# GCC 12 merges the identical code of two InlinedVectors, and then finds one of them out of bounds.
set_source_files_properties(program_runner.cc PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
