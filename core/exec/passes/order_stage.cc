// Sorts or quantiles as a stage of a rows pass.
#include <deque>

#include "core/exec/tiles/stage_runner.h"
#include "core/kernels/order/order.h"

namespace reaxis {
namespace {

class OrderStage : public StageRunner {
 public:
  OrderStage(const OrderPlan& order, const StageTile& tile, Scratch& workspace)
      : order_(order),
        sources_(tile.sources),
        whole_(Box::Whole(tile.extents)),
        workspace_(workspace) {
    for (const LoadedPiece& source : sources_) readers_.emplace_back(source);
  }

  // The tile is a run of groups, so its results lie end to end.
  void Run(const StageTile& tile) override {
    for (std::size_t view = 0; view < sources_.size(); ++view) {
      sources_[view].PointAt(tile.sources[view]);
    }
    const Index length = order_.written.length;
    OrderedRows rows{.dtype = sources_[0].dtype(),
                     .count = ElementCount(whole_.extents) / length,
                     .length = length,
                     .elements = readers_[0].Read(whole_),
                     .mask = readers_.size() > 1 ? readers_[1].Read(whole_) : nullptr};
    for (std::size_t target = 0; target < tile.destinations.size(); ++target) {
      rows.results[target] = tile.destinations[target].data;
    }
    OrderRows(order_.ordering, rows,
              workspace_.Room(OrderWorkspace(order_.ordering, rows.dtype, length).size()));
  }

 private:
  const OrderPlan& order_;
  std::vector<LoadedPiece> sources_;
  const Box whole_;
  std::deque<TileReader> readers_;
  Scratch& workspace_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeOrderStage(const Pass& pass, const StageTile& tile,
                                            Scratch& workspace) {
  return std::make_unique<OrderStage>(pass.order(), tile, workspace);
}

}  // namespace reaxis
