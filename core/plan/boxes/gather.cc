#include "core/plan/boxes/gather.h"

#include <algorithm>
#include <cstdlib>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"
#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

using Reading = GatherPlan::Reading;

// Each cell of a box has its place in the source and in the result listed.
constexpr Index kListedBytesPerCell = 2 * sizeof(Index);
constexpr Index kLargestCellBuffer = 512 << 10;

const Window& SourceOf(const Pass& pass) { return pass.views[0].pieces[0].leading(); }

Index BytesToLoad(const Window& window, const Shape& extents) {
  return FindRuns(extents, window.strides, ElementSize(window.dtype), kReadThroughGap).buffer_bytes;
}

Index SlabBytes(const Pass& pass, const Shape& box) {
  const Slab slab(pass, Box::Whole(box));
  return BytesToLoad(slab.window, slab.box.extents);
}

Index CellCount(const Pass& pass, const Shape& box) {
  return DataBytes({pass.views[0].dtype, box}) / CellBytes(pass, box);
}

// What reading the box's cells one by one would come to.
Index PageBytes(const Pass& pass, const Shape& box) {
  return SaturatingMultiply(CellCount(pass, box), std::max(CellBytes(pass, box), kReadThroughGap));
}

Shape Ones(const Pass& pass) { return Shape(pass.extents().size(), 1); }

}  // namespace

Index CellBytes(const Pass& pass, const Shape& box) {
  const Index width = ElementSize(pass.views[0].dtype);
  const bool moves_rows =
      SourceOf(pass).strides.back() == width && IsBroadcast(pass.views[1], Rank(box) - 1);
  return moves_rows ? box.back() * width : width;
}

Slab::Slab(const Pass& pass, const Box& reaching) : window(SourceOf(pass)), box(reaching) {
  for (DimensionIndex axis = pass.gather().outer_axes; axis < Rank(box.extents); ++axis) {
    box.origin[axis] = 0;
    box.extents[axis] = pass.extents()[axis];
  }
  window.strides.push_back(pass.gather().step);
  box.origin.push_back(0);
  box.extents.push_back(pass.gather().extent);
}

Index CellBufferBytes(const Pass& pass, const Shape& box) {
  return std::min(DataBytes({pass.views[0].dtype, box}), kLargestCellBuffer);
}

Index GatherMemory(const Plan& plan, const Pass& pass) {
  const Shape& box = pass.box;
  Index bytes = 0;
  const auto add = [&](Index size) { bytes = SaturatingAdd(bytes, BufferFootprint(size)); };
  const Window& indices = pass.views[1].pieces[0].leading();
  if (plan.stores[indices.store].access != Access::kMemory) add(BytesToLoad(indices, box));
  if (pass.gather().reading == Reading::kSlabs) add(SlabBytes(pass, box));
  if (pass.gather().reading == Reading::kCells) {
    add(SaturatingMultiply(CellCount(pass, box), kListedBytesPerCell));
    add(CellBufferBytes(pass, box));
  }
  if (pass.readers > 0) return bytes;
  return SaturatingAdd(bytes,
                       WriteMemory(plan, pass.targets[0], DataBytes({pass.views[0].dtype, box})));
}

void ChooseGatherBox(const Plan& plan, Index budget, Pass& pass) {
  Reading& reading = pass.gather().reading = Reading::kInPlace;
  Index wanted = kPreferredBoxMemory;
  if (plan.stores[SourceOf(pass).store].access != Access::kMemory) {
    const Index slab = SlabBytes(pass, Ones(pass));
    const bool is_sparse = PageBytes(pass, pass.extents()) <= SlabBytes(pass, pass.extents());
    reading =
        is_sparse || BufferFootprint(slab) > budget / 4 * 3 ? Reading::kCells : Reading::kSlabs;
    if (reading == Reading::kSlabs) {
      wanted += BufferFootprint(slab);
    } else if (!is_sparse && CellBytes(pass, pass.extents()) < kReadThroughGap) {
      // Each box sweeps its slab, so the boxes had better be few.
      wanted = kMostBoxMemory;
    }
  }
  pass.box = Ones(pass);
  GrowRun(pass.extents(), pass.box,
          [&] { return GatherMemory(plan, pass) <= std::min(budget, wanted); });
}

bool CanGatherOnDemand(const Pass& pass) {
  const GatherPlan& gather = pass.gather();
  if (gather.reading == Reading::kInPlace) return true;
  if (gather.reading == Reading::kCells) return CellBytes(pass, pass.box) >= kReadThroughGap;
  return gather.outer_axes == 0 || SlabBytes(pass, Ones(pass)) <= kWantedFileRun;
}

Index GatheredBytesRead(const Pass& pass) {
  const Shape& extents = pass.extents();
  if (pass.gather().reading == Reading::kInPlace) return DataBytes({pass.views[0].dtype, extents});
  if (pass.gather().reading == Reading::kSlabs) return SlabBytes(pass, extents);
  return SaturatingMultiply(BoxGrid(Box::Whole(extents), pass.box).size(),
                            std::min(PageBytes(pass, pass.box), SlabBytes(pass, pass.box)));
}

}  // namespace reaxis
