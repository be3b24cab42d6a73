// Gives the rows of one box to the states of their labels.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/exec/folds/label_states.h"
#include "core/exec/task_runner.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/plan/plan.h"

namespace reaxis {

// A box with its folded axes first. Their positions are its rows, and those of the others its
// columns.
struct LabelBox {
  const FoldPlan& fold;
  std::span<const Reducer> reducers;
  std::vector<LoadedPiece> sources;  // The tensor, the labels, and the mask if there is one.
  Shape rows;
  Index first_row;  // Its number within a group.
};

// One thread's share of a box.
struct LabelTask {
  Box columns;
  Index first_label;
  Index labels;
  std::byte* memory;  // Of its states.
};

// Belongs to one thread.
class LabelFolder {
 public:
  explicit LabelFolder(const LabelBox& box);

  // Starts the states too if the box is the first of its groups. Returns early if interrupted.
  void Add(const LabelTask& task, TaskRunner& runner);

  // Writes one result of the task, whose first element goes to `destination`. That has an axis for
  // the labels, and then the kept ones.
  void Finish(const LabelTask& task, std::size_t result, const Destination& destination);

 private:
  // How the rows of a tile get to their states.
  enum class Way {
    kRuns,    // As they lie, one run of a label at a time.
    kSorted,  // Put in the order of their labels first, which makes the runs long.
    kMixed,   // See LabelStates::AddMixed.
  };

  LabelStates StatesOf(const LabelTask& task, std::size_t result);
  void AddTile(const LabelTask& task, const Box& tile, Index position);
  Way ReadLabels(const LabelTask& task, const Box& tile);
  void ChooseRows(Way way, Index labels);
  const std::byte* Chosen(const std::byte* rows, Index row_bytes, Scratch& memory);

  const LabelBox& box_;
  std::vector<TileReader> readers_;
  std::vector<Index> labels_;  // Of the tile's rows, counted from the task's first, or else -1.
  std::vector<Index> chosen_;  // The rows that the task takes, in the order in which it does.
  std::vector<Index> chosen_labels_;
  std::vector<Index> offsets_;
  Scratch cast_memory_;
  Scratch x_memory_;
  Scratch mask_memory_;
  Scratch state_memory_;
};

}  // namespace reaxis
