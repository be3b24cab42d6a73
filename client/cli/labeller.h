// Gives the results that go to Zarr or HDF5 their attributes and axis names. There, axes of one
// name are one dimension with one set of coordinates, so no name may be shared by axes that differ.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/runner.h"

namespace reaxis::cli {

class Labeller {
 public:
  Labeller(const Request& request, const Inputs& inputs, Runner& runner);

  // `job` is number `number`, has its outputs, and is that of `resolved` with `first` as its first
  // input. `picked` is false for a member that only goes along.
  void Add(std::size_t number, Job& job, const Input& first, const ResolvedChain& resolved,
           bool picked);

  // Where a chain has sliced an axis, coordinates that go along are sliced too. Where other arrays
  // keep the axis as it was, the changed one gets a new name, and if it can a coordinate, which is
  // one more job. Each of these gives a note.
  void Finish(std::vector<Job>& jobs);

 private:
  struct Array {
    std::size_t job;
    std::size_t output;
    AxisLabels axes;
    // Set for a coordinate that only goes along, and so may be sliced.
    std::optional<Input> follower;
  };

  // One axis of one array.
  struct Use {
    Array* array;
    DimensionIndex axis;
  };

  void Reconcile(std::vector<Job>& jobs, const std::string& name, const std::vector<Use>& uses);
  // Makes the job of a follower give the positions that its labels and its shape now have.
  void Reslice(Job& job, const Array& array);
  std::string NewName(const std::string& name);
  void Note(const std::string& note) const;

  const Request& request_;
  Runner& runner_;
  std::vector<const Member*> coordinates_;
  std::vector<const Member*> others_;  // Every member that a chain may join to its first input.
  std::vector<Array> arrays_;
  std::set<std::string, std::less<>> names_;  // Of axes and of arrays.
};

}  // namespace reaxis::cli
