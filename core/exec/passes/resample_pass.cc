// The passes that resize one axis, box by box or whenever their result is read.
#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/passes/resample_tiles.h"
#include "core/kernels/resample.h"
#include "core/plan/boxes/resample.h"
#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

// A box of the target, and where it goes.
struct WantedBox {
  // Takes in a box that goes on from this one along one axis, as the next row of a crop does.
  bool TryExtending(const WantedBox& next) {
    const DimensionIndex axis =
        std::ranges::mismatch(box.origin, next.box.origin).in1 - box.origin.begin();
    if (axis == Rank(box.extents)) return false;
    Box following = box;
    following.origin[axis] += box.extents[axis];
    following.extents[axis] = 1;
    if (following.origin != next.box.origin || following.extents != next.box.extents) return false;
    const Index distance = next.destination.data - destination.data;
    if (box.extents[axis] == 1) destination.strides[axis] = distance;
    if (distance != box.extents[axis] * destination.strides[axis]) return false;
    ++box.extents[axis];
    return true;
  }

  Box box;
  Destination destination;
};

// The pass on demand that makes all that this one reads, if its tiles had better make that
// themselves. They should not where they share much of it, as they do along an outer axis.
const Pass* EarlierResize(const Plan& plan, const Pass& pass) {
  constexpr Index kMostChannels = 4;
  constexpr Index kMostSharedTaps = 256;
  const View& view = pass.views[0];
  const ResamplePlan& resample = pass.resample();
  if (!IsVerbatim(view) || MostTaps(resample.resampling) > kMostSharedTaps ||
      ElementCount(std::span(view.extents).subspan(resample.axis + 1)) > kMostChannels) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(plan.passes, [&](const Pass& each) {
    return each.is<ResamplePlan>() && each.readers == 1 && each.extents() == view.extents &&
           each.resample().dtype == view.dtype && each.targets[0] == view.pieces[0].leading().store;
  });
  return found == plan.passes.end() ? nullptr : &*found;
}

// Belongs to the thread that started the run, and holds no more than ResampleMemory.
class Resampler {
 public:
  Resampler(const Pass& pass, const PassContext& context)
      : pass_(pass),
        resample_(pass.resample()),
        plan_(context.plan),
        stores_(context.stores),
        runner_(context.runner),
        memory_(ResampleMemory(plan_, pass, pass.box)) {}

  // Takes over the work of the resize before it, where that pays. Nothing else reads that one.
  void JoinEarlier(const PassContext& context) {
    const Pass* earlier = EarlierResize(plan_, pass_);
    if (earlier != nullptr) earlier_ = std::make_unique<Resampler>(*earlier, context);
  }

  absl::Status Make(const Box& box, const Destination& destination) {
    REAXIS_ASSIGN_OR_RETURN(const ResampledBox prepared, Prepare(box));
    return ResampleTiles(prepared, destination, runner_);
  }

  // A RunStores::Maker. Neighbouring runs share their taps, so they are joined into boxes first.
  absl::Status MakeRuns(Index first, const RunPattern& runs, std::byte* buffer) {
    const Index width = ElementSize(resample_.dtype);
    const Shape& extents = resample_.extents;
    std::vector<WantedBox> open;  // One for each box of a run.
    Odometer run(runs.loops, 0);
    for (Index done = 0; done < runs.buffer_bytes; run.Advance()) {
      Index element = (first + run.source()) / width;
      const Index end = element + runs.run_bytes / width;
      for (std::size_t number = 0; element < end; ++number) {
        Box box = Box::Whole(extents);
        const Index count =
            RunAt(extents, element, end - element, box.origin.data(), box.extents.data());
        WantedBox next{box, {buffer + done, DenseStrides(box.extents, width), WriteMode::kCached}};
        if (number == open.size()) {
          open.push_back(std::move(next));
        } else if (!open[number].TryExtending(next)) {
          REAXIS_RETURN_IF_ERROR(MakeInBoxes(std::exchange(open[number], std::move(next))));
        }
        element += count;
        done += count * width;
      }
    }
    for (const WantedBox& wanted : open) REAXIS_RETURN_IF_ERROR(MakeInBoxes(wanted));
    return absl::OkStatus();
  }

 private:
  // A box of another shape than the pass's will do, if it takes no more memory.
  bool Fits(const Shape& extents) const {
    return extents[resample_.axis] <= TabledResults(pass_) &&
           ResampleMemory(plan_, pass_, extents) <= memory_;
  }

  absl::StatusOr<ResampledBox> Prepare(const Box& box) {
    const Index position = box.origin[resample_.axis];
    const Index count = box.extents[resample_.axis];
    REAXIS_RETURN_IF_ERROR(Tabulate(position, count));
    const Index row = position - tabled_from_;
    ResampledBox prepared{resample_, box, taps_.subspan(row, count),
                          weights_ + row * MostTaps(resample_.resampling)};
    const Taps needed = resample_.Needs(position, count);
    Box read = box;
    read.origin[resample_.axis] = needed.first;
    read.extents[resample_.axis] = needed.count;
    if (!earlier_) {
      REAXIS_ASSIGN_OR_RETURN(prepared.source, LoadView(pass_.views[0], read,
                                                        {plan_, stores_, runner_, [](double) {}}));
    } else if (earlier_->Fits(read.extents)) {
      REAXIS_ASSIGN_OR_RETURN(ResampledBox earlier, earlier_->Prepare(read));
      prepared.earlier = std::make_unique<ResampledBox>(std::move(earlier));
    } else {
      const DType dtype = pass_.views[0].dtype;
      REAXIS_ASSIGN_OR_RETURN(Buffer buffer, stores_.Allocate(DataBytes({dtype, read.extents})));
      const Indices strides = DenseStrides(read.extents, ElementSize(dtype));
      REAXIS_RETURN_IF_ERROR(
          earlier_->MakeInBoxes({read, {buffer.data(), strides, WriteMode::kCached}}));
      prepared.source = {{{buffer.data(), dtype, strides, std::move(buffer.owner)}}};
    }
    return prepared;
  }

  absl::Status MakeInBoxes(const WantedBox& wanted) {
    const BoxGrid boxes(wanted.box, Fits(wanted.box.extents) ? wanted.box.extents : pass_.box);
    for (Index number = 0; number < boxes.size(); ++number) {
      REAXIS_RETURN_IF_ERROR(runner_.Check());
      const Box box = boxes[number];
      Destination place = wanted.destination;
      place.data += Dot(box.origin, place.strides) - Dot(wanted.box.origin, place.strides);
      REAXIS_RETURN_IF_ERROR(Make(box, place));
    }
    return absl::OkStatus();
  }

  // Makes sure that the table has these positions of the target.
  absl::Status Tabulate(Index position, Index count) {
    if (position >= tabled_from_ && position + count <= tabled_from_ + std::ssize(taps_)) {
      return absl::OkStatus();
    }
    const Index places = MostTaps(resample_.resampling);
    const Index most = TabledResults(pass_);
    const Index row_bytes = sizeof(Taps) + places * sizeof(double);
    if (!table_.owner) {
      REAXIS_ASSIGN_OR_RETURN(table_, stores_.Allocate(most * row_bytes));
      weights_ = reinterpret_cast<double*>(table_.data() + most * sizeof(Taps));
    }
    const bool is_whole = most == resample_.extents[resample_.axis];
    tabled_from_ = is_whole ? 0 : position;
    taps_ = std::span(reinterpret_cast<Taps*>(table_.data()), is_whole ? most : count);
    // A weight takes as long as moving some dozens of bytes.
    const Index work = 8 * std::ssize(taps_) * row_bytes;
    return runner_.Share(std::ssize(taps_), work, [&](TaskQueue& queue) {
      while (const auto claim = queue.Claim()) FillTable(claim->first, claim->end, places);
    });
  }

  void FillTable(Index first, Index end, Index places) const {
    FindTaps(resample_.resampling, resample_.first + tabled_from_ + first,
             taps_.subspan(first, end - first), weights_ + first * places);
    if (resample_.resampling.method == Resampling::Method::kNearest) return;
    for (Index row = first; row < end; ++row) {
      NarrowWeights(pass_.views[0].dtype, resample_.dtype,
                    std::span(weights_ + row * places, places), taps_[row].count);
    }
  }

  const Pass& pass_;
  const ResamplePlan& resample_;
  const Plan& plan_;
  RunStores& stores_;
  TaskRunner& runner_;
  const Index memory_;
  std::unique_ptr<Resampler> earlier_;

  Buffer table_;
  Index tabled_from_ = 0;
  std::span<Taps> taps_;
  double* weights_ = nullptr;
};

}  // namespace

absl::Status RunResamplePass(const Pass& pass, const PassContext& context) {
  const StoreId target = pass.targets[0];
  const auto resampler = std::make_shared<Resampler>(pass, context);
  resampler->JoinEarlier(context);
  if (pass.readers > 0) {
    context.stores.MakeOnDemand(target, std::bind_front(&Resampler::MakeRuns, resampler));
    return absl::OkStatus();
  }
  const BoxGrid boxes(Box::Whole(pass.extents()), pass.box);
  for (Index number = 0; number < boxes.size(); ++number) {
    const Box box = boxes[number];
    REAXIS_RETURN_IF_ERROR(context.stores.FillBox(
        target, {pass.resample().dtype, pass.extents()}, box,
        [&](const Destination& place) { return resampler->Make(box, place); }));
    context.progress(static_cast<double>(number + 1) / boxes.size());
    REAXIS_RETURN_IF_ERROR(context.runner.Check());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
