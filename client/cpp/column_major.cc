#include "client/cpp/column_major.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/io/file.h"
#include "core/kernels/copy/copy.h"
#include "core/tensor/box.h"
#include "core/tensor/loops.h"
#include "core/tensor/odometer.h"

namespace reaxis::client {
namespace {

// A file whose boxes would take more reads than this is spilled. That keeps reads at 16 KiB or
// more.
constexpr Index kMostRunsInABox = 2048;

Shape Reversed(const Shape& values) { return {values.rbegin(), values.rend()}; }

// Cuts a shape into boxes that follow one another in row-major order.
class RowMajorBoxes {
 public:
  RowMajorBoxes(Shape shape, Index most_elements)
      : shape_(std::move(shape)), most_elements_(most_elements) {}

  std::optional<Box> Next() {
    if (first_ == ElementCount(shape_)) return std::nullopt;
    Box box = Box::Whole(shape_);
    first_ += RunAt(shape_, first_, most_elements_, box.origin.data(), box.extents.data());
    return box;
  }

 private:
  const Shape shape_;
  const Index most_elements_;
  Index first_ = 0;
};

class Reader {
 public:
  Reader(const Input& input, BufferPool& pool, const RunOptions& options, Index box_bytes)
      : store_(*input.store),
        pool_(pool),
        options_(options),
        shape_(input.spec.shape),
        width_(ElementSize(input.spec.dtype)),
        box_elements_(std::max<Index>(box_bytes / width_, 1)),
        stored_strides_(Reversed(DenseStrides(Reversed(shape_), width_))) {}

  absl::Status ReadAll(TakeBytes take) {
    if (NeedsSpill()) REAXIS_RETURN_IF_ERROR(Spill());
    RowMajorBoxes boxes(shape_, box_elements_);
    while (const std::optional<Box> box = boxes.Next()) {
      REAXIS_ASSIGN_OR_RETURN(const Buffer piece, spill_ ? FromSpill(*box) : FromStore(*box));
      REAXIS_RETURN_IF_ERROR(take(piece.Share()));
    }
    return absl::OkStatus();
  }

 private:
  bool NeedsSpill() const {
    if (store_.access() == Access::kMemory || ElementCount(shape_) <= box_elements_) return false;
    const Box first = *RowMajorBoxes(shape_, box_elements_).Next();
    const RunPattern runs = FindRuns(first.extents, stored_strides_, width_, /*gap=*/0);
    return store_.access() == Access::kSequential ||
           runs.buffer_bytes / runs.run_bytes > kMostRunsInABox;
  }

  // Calls `visit` with the boxes that follow one another in the store, and with where each starts.
  absl::Status ForEachStoredBox(absl::FunctionRef<absl::Status(const Box&, Index)> visit) const {
    RowMajorBoxes boxes(Reversed(shape_), box_elements_);
    while (const std::optional<Box> reversed = boxes.Next()) {
      if (options_.interrupt) REAXIS_RETURN_IF_ERROR(options_.interrupt());
      const Box box{Reversed(reversed->origin), Reversed(reversed->extents)};
      REAXIS_RETURN_IF_ERROR(visit(box, Dot(box.origin, stored_strides_)));
    }
    return absl::OkStatus();
  }

  // Reads the store front to back, and writes each box in row-major order at the same offset.
  absl::Status Spill() {
    REAXIS_ASSIGN_OR_RETURN(spill_, File::CreateSpill(DefaultSpillFolder()));
    return ForEachStoredBox([this](const Box& box, Index offset) -> absl::Status {
      REAXIS_ASSIGN_OR_RETURN(const Buffer reordered, FromStore(box));
      return spill_->WriteAt(offset, reordered.bytes);
    });
  }

  // This and FromSpill return the elements of `box` in row-major order.
  absl::StatusOr<Buffer> FromStore(const Box& box) {
    REAXIS_ASSIGN_OR_RETURN(Buffer result, Allocate(box));
    const Indices result_strides = DenseStrides(box.extents, width_);
    const Index start = Dot(box.origin, stored_strides_);
    if (store_.access() == Access::kMemory) {
      const SharedBytes all = store_.memory();
      Copy(box.extents, all.bytes.data() + start, stored_strides_, result.data(), result_strides);
      return result;
    }
    REAXIS_ASSIGN_OR_RETURN(const Buffer stored, Allocate(box));
    const RunPattern runs = FindRuns(box.extents, stored_strides_, width_, /*gap=*/0);
    Odometer run(runs.loops, 0);
    for (Index done = 0; done < runs.buffer_bytes; done += runs.run_bytes, run.Advance()) {
      REAXIS_RETURN_IF_ERROR(
          store_.Read(start + run.source(), stored.bytes.subspan(done, runs.run_bytes)));
    }
    Copy(box.extents, stored.data(), runs.buffer_strides, result.data(), result_strides);
    return result;
  }

  // `box` is one stretch of the row-major order, so its share of each spilled box is one too.
  absl::StatusOr<Buffer> FromSpill(const Box& box) {
    REAXIS_ASSIGN_OR_RETURN(Buffer result, Allocate(box));
    REAXIS_ASSIGN_OR_RETURN(const Buffer staging, Allocate(box));
    const Indices result_strides = DenseStrides(box.extents, width_);
    REAXIS_RETURN_IF_ERROR(ForEachStoredBox([&](const Box& spilled, Index offset) {
      const std::optional<Box> share = Intersect(box, spilled);
      if (!share) return absl::OkStatus();
      const Indices strides = DenseStrides(spilled.extents, width_);
      REAXIS_RETURN_IF_ERROR(
          spill_->ReadAt(offset + Dot(share->origin, strides) - Dot(spilled.origin, strides),
                         staging.bytes.first(ElementCount(share->extents) * width_)));
      const Index place = Dot(share->origin, result_strides) - Dot(box.origin, result_strides);
      Copy(share->extents, staging.data(), strides, result.data() + place, result_strides);
      return absl::OkStatus();
    }));
    return result;
  }

  absl::StatusOr<Buffer> Allocate(const Box& box) {
    return pool_.Allocate(ElementCount(box.extents) * width_);
  }

  void Copy(const Shape& extents, const std::byte* source, const Indices& source_strides,
            std::byte* target, const Indices& target_strides) const {
    RunCopy(PlanCopy(SimplifyLoops(extents, source_strides, target_strides, width_),
                     WriteMode::kCached),
            source, target);
  }

  Store& store_;
  BufferPool& pool_;
  const RunOptions& options_;
  const Shape& shape_;
  const Index width_;
  const Index box_elements_;
  const Indices stored_strides_;
  std::optional<File> spill_;
};

}  // namespace

absl::Status ReadColumnMajor(const Input& input, BufferPool& pool, const RunOptions& options,
                             TakeBytes take, Index box_bytes) {
  return Reader(input, pool, options, box_bytes).ReadAll(take);
}

}  // namespace reaxis::client
