// The passes that sort groups or find their quantiles, where that is not done in cache.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/passes/result_run.h"
#include "core/exec/tiles/scratch.h"
#include "core/kernels/order/order.h"
#include "core/kernels/order/quantile_search.h"
#include "core/plan/boxes/order.h"
#include "core/plan/cost.h"

namespace reaxis {
namespace {

// Short rows are shared among threads in tasks of about this many elements.
constexpr Index kTaskElements = 1 << 15;

// A stretch of the pass's elements, in row-major order.
struct Batch {
  static absl::StatusOr<Batch> Read(const Pass& pass, Index first, Index count,
                                    const PassContext& context) {
    Batch batch{ElementSize(pass.views[0].dtype)};
    for (const View& view : pass.views) {
      REAXIS_ASSIGN_OR_RETURN(batch.views.emplace_back(),
                              ReadRun(view, first, count, ElementCount(pass.box), context));
    }
    return batch;
  }

  const std::byte* elements(Index first) const { return views[0].bytes.data() + first * width; }
  const std::byte* mask(Index first) const {
    return views.size() > 1 ? views[1].bytes.data() + first : nullptr;
  }

  Index width;
  absl::InlinedVector<SharedBytes, 2> views;
};

// Orders the pass's runs, which may be whole groups, each on one thread.
class RunOrderer {
 public:
  RunOrderer(const Pass& pass, const PassContext& context)
      : pass_(pass),
        order_(pass.order()),
        runs_(order_.written),
        context_(context),
        results_of_run_(ResultLength(order_.ordering, runs_.run)),
        workspace_(OrderWorkspace(order_.ordering, pass.views[0].dtype, runs_.run).size()) {}

  absl::Status Run() {
    // A batch is some whole groups, or some runs of one group.
    const bool is_cut = runs_.count() > 1;
    const Index total = order_.groups * runs_.length;
    for (Index first = 0, results = 0; first < total;) {
      const Index left = is_cut ? runs_.length - first % runs_.length : total - first;
      const Index count = std::min(order_.batch, left);
      const Index rest = count % runs_.run;
      const Index result_count = count / runs_.run * results_of_run_ +
                                 (rest > 0 ? ResultLength(order_.ordering, rest) : 0);
      REAXIS_ASSIGN_OR_RETURN(const Batch batch, Batch::Read(pass_, first, count, context_));
      REAXIS_ASSIGN_OR_RETURN(const ResultRun result,
                              ResultRun::Make(pass_, results, result_count, context_));
      REAXIS_RETURN_IF_ERROR(OrderBatch(batch, first % runs_.length, count, result));
      REAXIS_RETURN_IF_ERROR(result.Write(context_.stores));
      first += count;
      results += result_count;
      context_.progress(static_cast<double>(first) / total);
    }
    return absl::OkStatus();
  }

 private:
  // `position` is that of the batch's first element in its group.
  absl::Status OrderBatch(const Batch& batch, Index position, Index count,
                          const ResultRun& result) {
    const Index runs_in_task =
        runs_.count() > 1 ? 1
        : runs_.run <= kLongestRowInLane
            ? RoundUp(CeilDiv(kTaskElements, std::max(runs_.run, results_of_run_)), kRowsSideBySide)
            : 1;
    const Index tasks = CeilDiv(count, runs_in_task * runs_.run);
    const Index places = std::min<Index>(tasks, context_.runner.threads());
    Buffer counted;
    if (workspace_ > kLargestUncountedWorkspace) {
      REAXIS_ASSIGN_OR_RETURN(counted, context_.stores.Allocate(places * workspace_));
    }
    // No more than `places` calls run at once, and they all end before any other starts.
    std::atomic<Index> calls = 0;
    return context_.runner.Share(tasks, WorkInBytes(pass_, count), [&](TaskQueue& queue) {
      Scratch own;
      std::byte* workspace = counted.bytes.empty() ? own.Room(LargestWorkspace())
                                                   : counted.data() + calls++ % places * workspace_;
      queue.ForEach([&](Index task) {
        const Index first = task * runs_in_task * runs_.run;
        const Index size = std::min(runs_in_task * runs_.run, count - first);
        const Index place = task * runs_in_task * results_of_run_;
        const OrderedRows rows{.dtype = pass_.views[0].dtype,
                               .count = CeilDiv(size, runs_.run),
                               .length = std::min(size, runs_.run),
                               .elements = batch.elements(first),
                               .mask = batch.mask(first),
                               .results = {result.At(0, place), result.At(1, place)},
                               .first_index = runs_.count() > 1 ? position + first : 0};
        OrderRows(order_.ordering, rows, workspace);
      });
    });
  }

  // A group's last run is shorter, and a short one can need more than a long one.
  Index LargestWorkspace() const {
    const Index last = runs_.length - (runs_.count() - 1) * runs_.run;
    return std::max(workspace_, OrderWorkspace(order_.ordering, pass_.views[0].dtype, last).size());
  }

  const Pass& pass_;
  const OrderPlan& order_;
  const SortedRuns& runs_;
  const PassContext& context_;
  const Index results_of_run_;
  const Index workspace_;
};

// Adds one batch to the histogram of a sweep.
absl::Status CountBatch(const QuantileSearch& search, const Batch& batch, Index count,
                        std::vector<Index>& histogram, TaskRunner& runner) {
  std::mutex adding;
  constexpr Index kBytesLikeOneElement = 8;
  return runner.Share(
      CeilDiv(count, kTaskElements), count * kBytesLikeOneElement, [&](TaskQueue& queue) {
        std::vector<Index> own;
        while (const auto claim = queue.Claim()) {
          own.resize(histogram.size());
          const Index first = claim->first * kTaskElements;
          const Index end = std::min(claim->end * kTaskElements, count);
          search.Count(batch.elements(first), batch.mask(first), end - first, own.data());
        }
        const std::lock_guard lock(adding);
        for (std::size_t i = 0; i < own.size(); ++i) histogram[i] += own[i];
      });
}

absl::Status SearchQuantiles(const Pass& pass, const PassContext& context) {
  const OrderPlan& order = pass.order();
  const auto& quantiles = std::get<Quantiles>(order.ordering);
  const Index length = order.written.length;
  const Index results = std::ssize(quantiles.q);
  for (Index group = 0; group < order.groups; ++group) {
    QuantileSearch search(quantiles, pass.views[0].dtype, length);
    while (!search.done()) {
      std::vector<Index> histogram(search.counters());
      for (Index first = 0; first < length; first += order.batch) {
        const Index count = std::min(order.batch, length - first);
        REAXIS_ASSIGN_OR_RETURN(const Batch batch,
                                Batch::Read(pass, group * length + first, count, context));
        REAXIS_RETURN_IF_ERROR(CountBatch(search, batch, count, histogram, context.runner));
      }
      search.Narrow(histogram);
    }
    REAXIS_ASSIGN_OR_RETURN(const ResultRun result,
                            ResultRun::Make(pass, group * results, results, context));
    search.Finish(result.At(0, 0));
    REAXIS_RETURN_IF_ERROR(result.Write(context.stores));
    context.progress(static_cast<double>(group + 1) / order.groups);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunOrderPass(const Pass& pass, const PassContext& context) {
  return pass.order().counts ? SearchQuantiles(pass, context) : RunOrderer(pass, context).Run();
}

}  // namespace reaxis
