// Gives the results that go to Zarr or HDF5 their attributes and axis names. There, axes of one
// name are one dimension with one set of coordinates, so no name may be shared by axes that differ.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/runner.h"

namespace reaxis::cli {

class Labeller {
 public:
  // It does nothing unless `format` has labels.
  Labeller(const Request& request, const Inputs& inputs, Runner& runner, const Format* format,
           std::vector<Job>& jobs);

  // Each takes the last of the jobs, which is otherwise complete.
  void Add(std::span<const Input> inputs, const ResolvedChain& resolved);
  void AddPassedOn();

  // Where a chain has sliced an axis, coordinates that go along are sliced too. Where other arrays
  // keep the axis as it was, the changed one gets a new name, and if it can a coordinate, which is
  // one more job. Each of these gives a note.
  void Finish();

 private:
  // One array of the output.
  struct Array {
    std::size_t job;
    std::size_t output;
    std::string path;
    Shape shape;
    AxisLabels axes;
    // Set for a coordinate that only goes along, and so may be sliced.
    std::optional<Input> follower;
  };

  // Which positions of the input an axis has. The step is 0 where that is not known.
  struct Positions {
    Index start;
    Index step;
    Index extent;

    auto operator<=>(const Positions&) const = default;
  };

  // One axis of one array.
  struct Use {
    bool is_coordinate() const;  // Of this very axis.
    Positions positions() const;

    Array* array;
    DimensionIndex axis;
  };

  ResultLabels& LabelsOf(const Array& array) { return jobs_[array.job].labels[array.output]; }
  // Sees to it that the axes which keep this name have the same positions.
  void Reconcile(const std::string& name, const std::vector<Use>& uses);
  void AddCoordinate(const Array& whole, const std::string& name, const Positions& positions);
  // Makes the job of a follower give these positions.
  void Follow(const Use& use, const Positions& positions);
  std::string NewName(const std::string& name);
  void Note(const std::string& note) const;

  const Request& request_;
  const Inputs& inputs_;
  Runner& runner_;
  const Format* format_;  // Null if it has no labels.
  std::vector<Job>& jobs_;
  std::deque<Array> arrays_;
  std::set<std::string, std::less<>> names_;  // Of axes and of arrays.
};

}  // namespace reaxis::cli
