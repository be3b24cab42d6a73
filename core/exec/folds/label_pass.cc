// The passes that reduce by labels: their parts and boxes, and how a box is shared out.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/exec/folds/label_folder.h"
#include "core/exec/passes.h"
#include "core/plan/boxes/labels.h"

namespace reaxis {
namespace {

Shape WithFirst(Index first, Shape rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

// Finishes some labels of some columns.
class PartRunner {
 public:
  PartRunner(const Pass& pass, const PassContext& context, const Box& part, Index first_label)
      : pass_(pass),
        fold_(pass.fold()),
        context_(context),
        reducers_(FindReducers(fold_, ElementCount(Pick(pass.extents(), fold_.folded_axes)))),
        lane_bytes_(FoldStateBytes(fold_)),
        part_(part),
        results_{WithFirst(first_label, Pick(part.origin, fold_.kept_axes)),
                 WithFirst(std::min(fold_.by->at_once, fold_.by->count - first_label),
                           Pick(part.extents, fold_.kept_axes))},
        tiling_(Pick(pass.box, fold_.kept_axes), fold_.by->at_once),
        tiles_(Box::Whole(Pick(part.extents, fold_.kept_axes)), tiling_.tile),
        slices_(std::min({tiling_.most_slices, results_.extents[0],
                          CeilDiv(context.runner.threads(), tiles_.size())})) {}

  // `progress` is told the finished fraction of the part.
  absl::Status Run(absl::FunctionRef<void(double)> progress) {
    RunStores& stores = context_.stores;
    REAXIS_ASSIGN_OR_RETURN(states_, stores.Allocate(tiling_.tiles * TileBytes()));
    for (const Fold::Result& result : fold_.results) {
      REAXIS_ASSIGN_OR_RETURN(buffers_.emplace_back(),
                              stores.Allocate(DataBytes({result.dtype, results_.extents})));
    }
    const BoxGrid boxes(part_, pass_.box);
    for (Index number = 0; number < boxes.size(); ++number) {
      REAXIS_RETURN_IF_ERROR(RunBox(boxes[number], number + 1 == boxes.size()));
      progress(static_cast<double>(number + 1) / boxes.size());
    }
    const Shape whole = WithFirst(fold_.by->count, Pick(pass_.extents(), fold_.kept_axes));
    for (std::size_t result = 0; result < buffers_.size(); ++result) {
      REAXIS_RETURN_IF_ERROR(stores.WriteBox(
          pass_.targets[result], {pass_.target_dtype(result), whole}, results_, buffers_[result]));
    }
    return absl::OkStatus();
  }

 private:
  Index TileBytes() const { return tiling_.TileBytes(lane_bytes_, std::ssize(reducers_)); }

  LabelTask Task(Index number) const {
    const Index slice = number % slices_;
    const auto start = [&](Index of) {
      return results_.extents[0] / slices_ * of + std::min(results_.extents[0] % slices_, of);
    };
    LabelTiling before = tiling_;
    before.labels = start(slice);
    before.most_slices = slice;
    return {tiles_[number / slices_], results_.origin[0] + start(slice),
            start(slice + 1) - start(slice),
            states_.data() + number / slices_ * TileBytes() +
                before.TileBytes(lane_bytes_, std::ssize(reducers_))};
  }

  Destination PlaceOf(const LabelTask& task, std::size_t result) const {
    const Indices strides =
        DenseStrides(results_.extents, ElementSize(fold_.results[result].dtype));
    const Indices corner = WithFirst(task.first_label - results_.origin[0], task.columns.origin);
    return {buffers_[result].data() + Dot(corner, strides), strides, WriteMode::kCached};
  }

  absl::Status RunBox(const Box& box, bool is_last) {
    const Indices& folded = fold_.folded_axes;
    LabelBox loaded{
        .fold = fold_,
        .reducers = reducers_,
        .rows = Pick(box.extents, folded),
        .first_row = Dot(Pick(box.origin, folded), DenseStrides(Pick(pass_.extents(), folded), 1))};
    Indices order = folded;
    order.insert(order.end(), fold_.kept_axes.begin(), fold_.kept_axes.end());
    for (const View& view : pass_.views) {
      REAXIS_ASSIGN_OR_RETURN(loaded.sources.emplace_back(), LoadView(view, box, context_));
      loaded.sources.back().PickAxes(order);
    }
    TaskRunner& runner = context_.runner;
    const Index work = SaturatingAdd(8 * ElementCount(box.extents) + 32 * ElementCount(loaded.rows),
                                     is_last ? std::ssize(states_.bytes) : 0);
    REAXIS_RETURN_IF_ERROR(runner.Share(tiles_.size() * slices_, work, [&](TaskQueue& queue) {
      LabelFolder folder(loaded);
      queue.ForEach([&](Index number) {
        const LabelTask task = Task(number);
        folder.Add(task, runner);
        for (std::size_t result = 0; is_last && result < buffers_.size(); ++result) {
          folder.Finish(task, result, PlaceOf(task, result));
        }
      });
    }));
    return runner.Check();
  }

  const Pass& pass_;
  const FoldPlan& fold_;
  const PassContext& context_;
  const Reducers reducers_;
  const Index lane_bytes_;
  const Box part_;
  const Box results_;  // The part's, in a target, whose first axis is that of the labels.
  const LabelTiling tiling_;
  const BoxGrid tiles_;
  const Index slices_;
  Buffer states_;
  std::vector<Buffer> buffers_;  // For each result.
};

}  // namespace

absl::Status RunLabelPass(const Pass& pass, const PassContext& context) {
  const LabelPlan& by = *pass.fold().by;
  const BoxGrid parts(Box::Whole(pass.extents()), pass.fold().groups);
  const Index count = CeilDiv(by.count, by.at_once) * parts.size();
  for (Index number = 0; number < count; ++number) {
    PartRunner part(pass, context, parts[number % parts.size()],
                    number / parts.size() * by.at_once);
    REAXIS_RETURN_IF_ERROR(
        part.Run([&](double done) { context.progress((number + done) / count); }));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
