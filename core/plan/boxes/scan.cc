#include "core/plan/boxes/scan.h"

#include <algorithm>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// One column goes to one thread, which notices an interruption only between boxes.
constexpr Index kLargestBox = 1 << 21;
// The sums of this many columns stay in cache, and their rows are still long runs in a file.
constexpr Index kWantedColumns = 1 << 15;

}  // namespace

bool ChooseScanBox(const Plan& plan, Index budget, Pass& pass) {
  const Shape& extents = pass.extents();
  const DimensionIndex axis = pass.scan().axis;
  const Shape row(extents.begin() + axis + 1, extents.end());
  const bool streams = plan.stores[pass.targets[0]].access == Access::kSequential;
  pass.box_order = OtherAxes({axis}, Rank(extents));
  pass.box_order.push_back(axis);
  for (Index elements = kLargestBox;; elements /= 2) {
    const Shape columns = FirstRun(row, streams ? elements : std::min(elements, kWantedColumns));
    if (columns == row) {
      pass.box = FirstRun(extents, elements);
    } else {
      pass.box.assign(axis, 1);
      pass.box.push_back(std::min(elements / ElementCount(columns), extents[axis]));
      pass.box.insert(pass.box.end(), columns.begin(), columns.end());
    }
    const Index most = streams && columns == row && pass.box[axis] == 1
                           ? budget
                           : std::min(budget, 4 * kPreferredBoxMemory);
    if (elements == 1 || ScanPassMemory(plan, pass) <= most) return !streams || columns == row;
  }
}

Index CarriedSums(const Pass& pass) {
  const DimensionIndex axis = pass.scan().axis;
  if (pass.box[axis] == pass.extents()[axis]) return 0;
  return ElementCount(std::span(pass.box).subspan(axis + 1));
}

Index ScanPassMemory(const Plan& plan, const Pass& pass) {
  const View& view = pass.views[0];
  const Index elements = ElementCount(pass.box);
  Index bytes = BufferFootprint(2 * CarriedSums(pass) * ElementSize(view.dtype));
  if (view.pieces.size() > 1) bytes += BufferFootprint(elements * ElementSize(view.dtype));
  bytes += WriteMemory(plan, pass.targets[0], elements * ElementSize(pass.scan().dtype));
  return SaturatingAdd(bytes, ReadMemory(plan, view, pass.box));
}

}  // namespace reaxis
