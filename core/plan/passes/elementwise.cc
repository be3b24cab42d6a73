#include "core/plan/passes/elementwise.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using Argument = Instruction::Argument;

// Each window may need a buffer on every thread, and each instruction a register.
constexpr std::size_t kMostWindows = 24;
constexpr std::size_t kMostInstructions = 96;
// A result that would be computed this many times over is worth storing.
constexpr Index kFewestRepeatsToStore = 2;

// Returns the item's place in the list, to which it is added if it is new.
template <typename List, typename Item>
int FindOrAdd(List& list, Item item) {
  const auto place = std::ranges::find(list, item) - list.begin();
  if (place == std::ssize(list)) list.push_back(std::move(item));
  return static_cast<int>(place);
}

// Adds to `whole` what it lacks of the windows and instructions of `part`, whose region covers its
// own. Returns what stands for the result of `part`.
Argument Absorb(Piece& whole, const Piece& part) {
  absl::InlinedVector<int, 8> windows;
  for (Window window : part.windows) {
    window.offset +=
        Dot(whole.region.origin, window.strides) - Dot(part.region.origin, window.strides);
    windows.push_back(FindOrAdd(whole.windows, std::move(window)));
  }
  absl::InlinedVector<int, 8> results;
  for (Instruction instruction : part.program) {
    for (auto& [is_operand, number] : instruction.arguments) {
      number = (is_operand ? windows : results)[number];
    }
    results.push_back(FindOrAdd(whole.program, std::move(instruction)));
  }
  return results.empty() ? Argument{true, windows[0]} : Argument{false, results.back()};
}

void PutLeadingWindowFirst(Piece& piece) {
  const auto bytes = [&](const Window& window) { return DistinctBytes(piece, window); };
  const auto leading = std::ranges::max_element(piece.windows, {}, bytes) - piece.windows.begin();
  if (leading == 0) return;
  std::swap(piece.windows[0], piece.windows[leading]);
  for (Instruction& instruction : piece.program) {
    for (auto& [is_operand, number] : instruction.arguments) {
      if (is_operand && (number == 0 || number == leading)) number = leading - number;
    }
  }
}

// A region in which each argument has one piece.
struct Overlap {
  Box region;
  absl::InlinedVector<const Piece*, 4> pieces;
};

std::vector<Overlap> FindOverlaps(std::span<View* const> views) {
  std::vector<Overlap> overlaps = {{Box::Whole(views[0]->extents)}};
  for (const View* view : views) {
    std::vector<Overlap> finer;
    for (const Overlap& overlap : overlaps) {
      for (const Piece& piece : view->pieces) {
        std::optional<Box> region = Intersect(overlap.region, piece.region);
        if (!region) continue;
        finer.emplace_back(Overlap{*std::move(region), overlap.pieces}).pieces.push_back(&piece);
      }
    }
    overlaps = std::move(finer);
  }
  return overlaps;
}

// Nothing if the result would be too large. The views have the same axes.
std::optional<View> TryFusing(ElementOp op, DType dtype, std::span<View* const> views,
                              Index largest) {
  Index most_pieces = 1;
  for (const View* view : views) most_pieces *= std::ssize(view->pieces);
  if (most_pieces > 1 && most_pieces * Index{sizeof(Piece)} > largest) return std::nullopt;

  View fused{dtype, views[0]->extents};
  for (Overlap& overlap : FindOverlaps(views)) {
    Piece& piece = fused.pieces.emplace_back(Piece{std::move(overlap.region)});
    Instruction last{op, dtype};
    for (const Piece* part : overlap.pieces) last.arguments.push_back(Absorb(piece, *part));
    piece.program.push_back(std::move(last));
    if (piece.windows.size() > kMostWindows || piece.program.size() > kMostInstructions) {
      return std::nullopt;
    }
    PutLeadingWindowFirst(piece);
  }
  if (fused.pieces.size() > 1 && DescriptionBytes(fused) > largest) return std::nullopt;
  return fused;
}

// How many times the view repeats itself where some other argument does not.
Index Repeats(const View& view, std::span<View* const> arguments) {
  Index repeats = 1;
  for (DimensionIndex axis = 0; axis < Rank(view.extents); ++axis) {
    const auto varies = [&](const View* each) { return !IsBroadcast(*each, axis); };
    if (!varies(&view) && std::ranges::any_of(arguments, varies)) repeats *= view.extents[axis];
  }
  return repeats;
}

// The ops of affine widen their x by themselves, in the same loop.
void DropWidening(View& x) {
  Piece& piece = x.pieces[0];
  const std::size_t size = piece.program.size();
  if (x.pieces.size() > 1 || size == 0 || piece.program.back().op != ElementOp::kConvert) return;
  const DType narrow = size > 1 ? piece.program[size - 2].dtype : piece.leading().dtype;
  if (x.dtype != DType::kFloat32 || !Holds(DType::kFloat32, narrow)) return;
  piece.program.pop_back();
  x.dtype = narrow;
}

View Fuse(Plan& plan, ElementOp op, DType dtype, std::span<View* const> views) {
  const auto store = [&](View& view) {
    plan.passes.push_back(Materialize(plan, view, /*keep_broadcasts=*/true));
  };
  if (op >= ElementOp::kTimes && op <= ElementOp::kStandardize) DropWidening(*views[0]);
  for (View* view : views) {
    if (Computes(*view) && Repeats(*view, views) >= kFewestRepeatsToStore) store(*view);
  }
  // A stored view is one window, so this ends when all have been stored, at the latest.
  while (true) {
    if (auto fused = TryFusing(op, dtype, views, LargestView(plan))) return *std::move(fused);
    store(**std::ranges::max_element(views, {}, [](const View* each) {
      return Computes(*each) || each->pieces.size() > 1 ? DescriptionBytes(*each) : 0;
    }));
  }
}

}  // namespace

Flow CombineFlows(Plan& plan, ElementOp op, DType dtype, std::vector<Flow> arguments) {
  const Shape& shape = arguments[0].shape;
  if (arguments[0].empty()) return {shape, {dtype}};
  absl::InlinedVector<View*, 4> views;
  for (Flow& argument : arguments) views.push_back(&argument.view);
  // The views need to match only each other, and not the shape.
  Align(plan, views, {ElementCount(shape)});
  return {shape, Fuse(plan, op, dtype, views)};
}

void ApplyOp(Plan& plan, ElementOp op, DType dtype, View& view) {
  View* const only = &view;
  view = Fuse(plan, op, dtype, {&only, 1});
}

}  // namespace reaxis
