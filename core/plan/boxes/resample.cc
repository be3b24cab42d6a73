#include "core/plan/boxes/resample.h"

#include <algorithm>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

constexpr Index kLargestWholeTable = 1 << 20;
// Neighbouring boxes both read the taps between them. With this many results, that is little.
constexpr Index kWantedResults = 16;

Index TableBytes(const ResamplePlan& resample, Index results) {
  const Index each = sizeof(Taps) + MostTaps(resample.resampling) * sizeof(double);
  return SaturatingMultiply(results, each);
}

}  // namespace

Index TabledResults(const Pass& pass) {
  const ResamplePlan& resample = pass.resample();
  const Index all = resample.extents[resample.axis];
  // A small box is the sign of a small memory limit.
  const Index room = std::min(DataBytes({resample.dtype, pass.box}), kLargestWholeTable);
  return TableBytes(resample, all) <= room ? all : pass.box[resample.axis];
}

Index ResampleMemory(const Plan& plan, const Pass& pass, const Shape& box) {
  const ResamplePlan& resample = pass.resample();
  const View& view = pass.views[0];
  Shape read = box;
  read[resample.axis] =
      std::min(LongestReach(resample.resampling, box[resample.axis]), view.extents[resample.axis]);
  Index bytes = ReadMemory(plan, view, read);
  const auto add = [&](Index size) { bytes = SaturatingAdd(bytes, BufferFootprint(size)); };
  add(TableBytes(resample, TabledResults(pass)));
  if (view.pieces.size() > 1) add(DataBytes({view.dtype, read}));
  if (pass.readers > 0) return bytes;
  return SaturatingAdd(bytes, WriteMemory(plan, pass.targets[0], DataBytes({resample.dtype, box})));
}

void ChooseResampleBox(const Plan& plan, Index budget, Pass& pass) {
  const DimensionIndex axis = pass.resample().axis;
  const auto memory = [&] { return ResampleMemory(plan, pass, pass.box); };
  Shape& box = pass.box = Shape(pass.extents().size(), 1);
  // A stream takes only runs.
  if (plan.stores[pass.targets[0]].access != Access::kSequential) {
    box[axis] = std::min(kWantedResults, pass.extents()[axis]);
    if (memory() > budget / 2) box[axis] = 1;
  }
  // Past the preferred size, a box grows only to read a file in long runs.
  const Index reach = LongestReach(pass.resample().resampling, kWantedResults);
  const Index inner = ElementCount(std::span(pass.extents()).subspan(axis + 1));
  const Index run = std::min(inner * ElementSize(pass.views[0].dtype), kWantedFileRun);
  const Index wanted = std::clamp(2 * reach * run, kPreferredBoxMemory, kMostBoxMemory);
  GrowRun(pass.extents(), box, [&] { return memory() <= std::min(budget, wanted); });
}

}  // namespace reaxis
