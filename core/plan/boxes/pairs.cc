#include "core/plan/boxes/pairs.h"

#include <algorithm>
#include <array>

#include "core/plan/boxes/boxes.h"
#include "core/plan/boxes/footprint.h"

namespace reaxis {
namespace {

// Enough vectors to pay for reading the other tensor again.
constexpr Index kWantedVectors = 1024;
// With fewer that stay, reading the other tensor again costs more than spilling the scores.
constexpr Index kFewestStaying = 16;

// The vectors that stay, and those that go by.
using Counts = std::array<Index, 2>;

class PairsBoxChooser {
 public:
  PairsBoxChooser(const Plan& plan, Index budget, const Pass& pass)
      : plan_(plan),
        pass_(pass),
        budget_(std::min(budget, kMostBoxMemory)),
        staying_(pass.pairs().sides[StayingSide(pass.pairs())]),
        passing_(pass.pairs().sides[1 - StayingSide(pass.pairs())]),
        scores_go_to_(pass.pairs().best ? Access::kMemory : plan.stores[pass.targets[0]].access) {}

  Shape Choose() const {
    Counts counts = {ElementCount(Pick(pass_.extents(), staying_)),
                     ElementCount(Pick(pass_.extents(), passing_))};
    for (int side = SideToHalve(counts); side >= 0; side = SideToHalve(counts)) {
      counts = Halved(counts, side);
    }
    return BoxOf(counts);
  }

 private:
  static Counts Halved(Counts counts, int side) {
    counts[side] = CeilDiv(counts[side], 2);
    return counts;
  }

  Shape BoxOf(Counts counts) const {
    Shape box = pass_.extents();
    CutToRun(box, staying_, counts[0]);
    CutToRun(box, passing_, counts[1]);
    return box;
  }

  Index Memory(Counts counts) const { return BoxMemory(plan_, pass_, BoxOf(counts)); }

  // -1 if the box is as it should be.
  int SideToHalve(Counts counts) const {
    const Index memory = Memory(counts);
    if (memory <= std::min(budget_, 2 * kPreferredBoxMemory) || counts == Counts{1, 1}) return -1;
    const Counts left = {Memory(Halved(counts, 0)), Memory(Halved(counts, 1))};
    const auto helps = [&](int side) { return left[side] <= memory - memory / 8; };
    // A file takes scores in long runs, and a stream in whole rows.
    const Counts wanted = {kWantedVectors, scores_go_to_ == Access::kMemory   ? kWantedVectors
                                           : scores_go_to_ == Access::kRandom ? kWantedFileRun / 4
                                                                              : kMaxIndex};
    for (const int side : {1, 0}) {
      if (counts[side] > wanted[side] && helps(side)) return side;
    }
    if (memory <= budget_) return -1;
    if (scores_go_to_ == Access::kSequential && counts[0] > kFewestStaying && helps(0)) return 0;
    if (left[0] != left[1]) return left[0] < left[1] ? 0 : 1;
    return counts[0] > counts[1] ? 0 : 1;
  }

  const Plan& plan_;
  const Pass& pass_;
  const Index budget_;
  const Indices& staying_;
  const Indices& passing_;
  const Access scores_go_to_;
};

}  // namespace

void CutToRun(Shape& box, const Indices& axes, Index vectors) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    box[*axis] = std::min(box[*axis], vectors);
    vectors /= box[*axis];
  }
}

void ChoosePairsBox(const Plan& plan, Index budget, Pass& pass) {
  pass.fold().groups = pass.box = PairsBoxChooser(plan, budget, pass).Choose();
  if (!pass.pairs().best) return;
  for (const Index axis : pass.pairs().sides[pass.pairs().best->side]) {
    pass.fold().groups[axis] = pass.extents()[axis];
  }
}

bool ReadsInOrder(const Pass& pass, const View& stream) {
  const Window& window = stream.pieces[0].leading();
  const auto& sides = pass.pairs().sides;
  const int staying = StayingSide(pass.pairs());
  const auto is_it = [&](int side) { return pass.views[side].pieces[0].leading() == window; };
  const bool is_one_sweep = Pick(pass.box, sides[staying]) == Pick(pass.extents(), sides[staying]);
  if (!is_it(staying) && !(is_it(1 - staying) && is_one_sweep)) return false;

  Indices axes = sides[is_it(0) ? 0 : 1];
  axes.insert(axes.end(), pass.fold().folded_axes.begin(), pass.fold().folded_axes.end());
  const Indices strides = Pick(window.strides, axes);
  return std::ranges::is_sorted(strides, std::greater()) && (axes.empty() || strides.back() > 0);
}

}  // namespace reaxis
