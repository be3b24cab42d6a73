// A plan as text for a person.
#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/base/overloaded.h"
#include "core/base/text.h"
#include "core/ops/chain_text.h"
#include "core/plan/chunks/chunk_plan.h"
#include "core/plan/cost.h"
#include "core/plan/plan.h"
#include "core/tensor/dtype.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

constexpr std::size_t kWidestStep = 60;

std::string StepLines(const Chain& chain, const Plan& plan) {
  std::vector<std::string> labels = {"input"};
  for (const std::string& label : StepLabels(chain)) {
    labels.push_back(Printable(label, kWidestStep));
  }
  const int width = static_cast<int>(std::ranges::max(labels, {}, &std::string::size).size());
  std::string text = absl::StrFormat("  %-*s  %s\n", width, labels[0], ToText(plan.input));
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    const std::string& note = plan.steps[step].note;
    const std::string result = Joined(plan.steps[step].results, ", ", [](const OutputSpec& each) {
      return Cat(each.name, each.name.empty() ? "" : ": ", each.spec);
    });
    absl::StrAppendFormat(&text, "  %-*s  %s%s\n", width, labels[step + 1], result,
                          note.empty() ? "" : Cat("  (", note, ")"));
  }
  return text;
}

std::string Chunks(Index count) { return Cat(count, count == 1 ? " chunk" : " chunks"); }

class PassPrinter {
 public:
  explicit PassPrinter(const Plan& plan) : plan_(plan), temporaries_(plan.stores.size()) {
    int count = 0;
    int on_demand = 0;
    for (const Pass& pass : plan.passes) {
      for (const StoreId target : pass.targets) {
        if (plan.stores[target].role == StorePlan::Role::kTemporary) temporaries_[target] = ++count;
        if (plan.stores[target].role == StorePlan::Role::kOnDemand) {
          temporaries_[target] = ++on_demand;
        }
      }
    }
  }

  std::string Print() const {
    std::string text;
    int number = 0;
    for (std::size_t place = 0; place < plan_.passes.size(); ++place) {
      const Pass& pass = plan_.passes[place];
      if (RunsKernels(pass)) {
        text += Cat(IsSweep(pass) ? Cat("  pass ", ++number, ": ") : "  ", Lines(pass));
        text += BoxLine(pass) + BundleLines(static_cast<int>(place));
      } else if (plan_.passes.size() <= kMostShownHandovers || place + 1 == plan_.passes.size()) {
        text += Cat("  ", Sources(pass.views[0]), " goes to ", Targets(pass), " as it is\n");
      }
    }
    return number > 0 ? text : text + "  no element moves\n";
  }

 private:
  // Stacking a thousand uploads stages each of them.
  static constexpr std::size_t kMostShownHandovers = 16;

  std::string Name(StoreId id) const {
    const StorePlan& store = plan_.stores[id];
    switch (store.role) {
      case StorePlan::Role::kInput:
      case StorePlan::Role::kDecoded:
        return Cat(store.access == Access::kSequential ? "streamed input " : "input ",
                   store.number);
      case StorePlan::Role::kConstant:
        return "a constant";
      case StorePlan::Role::kTemporary:
        return Cat(store.access == Access::kMemory ? "temporary " : "spilled temporary ",
                   temporaries_[id], " (", FormatBytes(store.size), ")");
      case StorePlan::Role::kScratch:
        return "cache";
      case StorePlan::Role::kOnDemand:
        return Cat("view ", temporaries_[id]);
      case StorePlan::Role::kOutput:
        break;
    }
    return plan_.outputs[store.number].name;
  }

  std::string Sources(const View& view) const {
    if (view.pieces.size() > 1) return Cat(view.pieces.size(), " pieces");
    return Name(view.pieces[0].leading().store);
  }

  std::string Targets(const Pass& pass) const {
    return Joined(pass.targets, ", ", [&](StoreId id) { return Name(id); });
  }

  static std::string ProgramLine(const Piece& piece) {
    if (piece.program.empty()) return "";
    const auto name = [](const Instruction& each) {
      const bool casts = each.op == ElementOp::kConvert || each.op == ElementOp::kConvertToNearest;
      return Cat(OpName(each.op), casts ? Cat(" to ", each.dtype) : "");
    };
    return Cat("    on the way: ", Joined(piece.program, ", ", name), "\n");
  }

  std::string CopyLines(const Pass& pass) const {
    const View& view = pass.views[0];
    const Piece& piece = view.pieces[0];
    const Index width = ElementSize(piece.leading().dtype);
    const LoopNest nest = SimplifyLoops(piece.region.extents, piece.leading().strides,
                                        DenseStrides(view.extents, width), width);
    Indices extents, strides;
    for (const Loop& loop : nest.loops) {
      extents.push_back(loop.extent);
      strides.push_back(loop.source_stride / width);
    }
    if (nest.width > width || extents.empty()) {
      extents.push_back(nest.width / width);
      strides.push_back(1);
    }
    return Cat("copy ", Sources(view), " to ", Targets(pass), "\n    loops ", extents,
               " with source strides ", strides, " from element ", piece.leading().offset / width,
               view.pieces.size() > 1 ? ", for the first piece\n" : "\n", ProgramLine(piece));
  }

  std::string FoldLines(const Pass& pass) const {
    const FoldPlan& fold = pass.fold();
    const auto op = [](const Fold::Result& result) {
      if (const auto* reduction = std::get_if<ReduceOp>(&result.op)) return OpName(*reduction);
      if (const auto* comparison = std::get_if<CompareOp>(&result.op)) return OpName(*comparison);
      return std::string_view(result.op == FoldOp(DivisorOp::kNorm) ? "l2" : "scale");
    };
    const Piece& piece = pass.views[0].pieces[0];
    Indices strides = piece.leading().strides;
    for (Index& stride : strides) stride /= ElementSize(piece.leading().dtype);
    return Cat(
        Joined(fold.results, ", ", op), " of ", Sources(pass.views[0]),
        fold.compares ? Cat(" and ", Sources(pass.views[1])) : "",
        fold.by ? Cat(" for each of ", fold.by->count, " labels in ", Sources(pass.views[1])) : "",
        fold.masked ? Cat(", masked by ", Sources(pass.views.back()), ",") : "", " to ",
        Targets(pass), "\n    loops ", pass.extents(), " with source strides ", strides,
        ", reducing ", fold.folded_axes, "\n", ProgramLine(piece));
  }

  std::string GatherLines(const Pass& pass) const {
    const GatherPlan& gather = pass.gather();
    using enum GatherPlan::Reading;
    return Cat("take from ", Sources(pass.views[0]), " by ", Sources(pass.views[1]), " to ",
               Targets(pass), pass.readers > 0 ? ", which is made as it is read" : "",
               "\n    loops ", pass.extents(), ", choosing among ", gather.extent,
               gather.reading == kSlabs   ? ", which are read together\n"
               : gather.reading == kCells ? ", of which only the chosen are read\n"
                                          : "\n");
  }

  std::string ResampleLines(const Pass& pass) const {
    const ResamplePlan& resample = pass.resample();
    const Resampling& whole = resample.resampling;
    const Index made = resample.extents[resample.axis];
    return Cat("resize ", Sources(pass.views[0]), " to ", Targets(pass),
               pass.readers > 0 ? ", which is made as it is read" : "", "\n    loops ",
               pass.extents(), ", along ", resample.axis, " from ", whole.from, " to ", whole.to,
               made < whole.to ? Cat(", of which ", made, " are used") : "", "\n",
               ProgramLine(pass.views[0].pieces[0]));
  }

  std::string SuppressLines(const Pass& pass) const {
    return Cat("nms of ", Sources(pass.views[1]), " to ", Targets(pass), "\n    at most ",
               pass.suppress().keep, " of ", ElementCount(pass.extents()), " boxes\n");
  }

  static std::string OrderName(const OrderPlan& order) {
    const SortedRuns& runs = order.written;
    if (const auto* quantiles = std::get_if<Quantiles>(&order.ordering)) {
      return Cat(quantiles->is_median ? "median" : "quantiles",
                 order.counts ? ", by counting," : "");
    }
    if (order.merged) return "merge";
    return runs.keep < runs.length ? Cat("best ", runs.keep) : "sort";
  }

  std::string OrderLines(const Pass& pass) const {
    const OrderPlan& order = pass.order();
    const SortedRuns& runs = order.written;
    const bool masked = !order.merged && pass.views.size() > 1;
    return Cat(OrderName(order), " of ", Sources(pass.views[0]),
               masked ? Cat(", masked by ", Sources(pass.views[1]), ",") : "", " to ",
               Targets(pass), "\n    ", order.groups,
               order.groups == 1 ? " group of " : " groups of ", runs.length,
               order.merged ? Cat(", from ", order.merged->count(), " runs") : "",
               runs.count() > 1 ? Cat(", into ", runs.count(), " runs") : "", "\n",
               ProgramLine(pass.views[0].pieces[0]));
  }

  std::string ScanLines(const Pass& pass) const {
    return Cat("running sum of ", Sources(pass.views[0]), " to ", Targets(pass), "\n    loops ",
               pass.extents(), ", along ", pass.scan().axis, "\n",
               ProgramLine(pass.views[0].pieces[0]));
  }

  static std::string PairsLines(const Pass& pass) {
    const auto& [sides, is_product, best] = pass.pairs();
    const auto count = [&](int side) { return ElementCount(Pick(pass.extents(), sides[side])); };
    const std::string_view sums = !is_product                  ? ""
                                  : IsFloat(pass.fold().dtype) ? ", summed in float32"
                                                               : ", summed exactly in int32";
    std::string text =
        Cat("    all pairs of ", count(0), " and ", count(1), " whole vectors", sums, "\n");
    if (!best) return text;
    return Cat(text, "    only the ", best->keep, best->largest ? " largest" : " smallest",
               " of each ", count(best->side), " scores are kept\n",
               ProgramLine(pass.views.back().pieces[0]));
  }

  std::string Lines(const Pass& pass) const {
    const Overloaded lines_of = {
        [&](const PlainCopy&) { return CopyLines(pass); },
        [&](const FoldPlan& fold) {
          return FoldLines(pass) + (fold.pairs ? PairsLines(pass) : "");
        },
        [&](const GatherPlan&) { return GatherLines(pass); },
        [&](const OrderPlan&) { return OrderLines(pass); },
        [&](const ResamplePlan&) { return ResampleLines(pass); },
        [&](const RowsPlan& rows) { return RowsLines(rows); },
        [&](const ScanPlan&) { return ScanLines(pass); },
        [&](const Suppress&) { return SuppressLines(pass); },
    };
    return std::visit(lines_of, pass.kind);
  }

  std::string RowsLines(const RowsPlan& rows) const {
    std::string text = Cat("rows, ", ElementCount(rows.tile), " of ", ElementCount(rows.groups),
                           " groups at a time in cache\n");
    for (const Stage& stage : rows.stages) {
      text += Cat("    ", absl::StrReplaceAll(Lines(stage.pass), {{"\n ", "\n   "}}));
    }
    return text;
  }

  static std::string BoxLine(const Pass& pass) {
    if (pass.box == pass.extents()) return "";
    const Index count = BoxGrid(Box::Whole(pass.extents()), pass.box).size();
    return Cat("    in ", count, " boxes of ", pass.box, "\n");
  }

  std::string BundleLines(int pass) const {
    std::string text;
    for (StoreId id = 0; id < std::ssize(plan_.stores); ++id) {
      const StorePlan& store = plan_.stores[id];
      if (!store.chunks || !store.chunks->passes.contains(pass)) continue;
      text += Cat("    ", store.role == StorePlan::Role::kOutput ? "encodes " : "decodes ",
                  Chunks(ElementCount(store.chunks->counts())), " of ", Name(id), ", holding ",
                  FormatBytes(store.chunks->passes.at(pass).memory), "\n");
    }
    return text;
  }

  const Plan& plan_;
  std::vector<int> temporaries_;  // Their numbers, by store.
};

// For each chunked input and output, its grid and what the whole plan does with it.
std::string ChunkLines(const Plan& plan) {
  std::map<std::pair<bool, int>, std::pair<const ChunkLayout*, Index>> totals;
  for (const StorePlan& store : plan.stores) {
    if (!store.chunks) continue;
    auto& [layout, count] = totals[{store.role == StorePlan::Role::kOutput, store.number}];
    layout = &store.chunks->layout;
    count += ElementCount(store.chunks->counts()) * std::ssize(store.chunks->passes);
  }
  std::string text = totals.empty() ? "" : "Chunks\n";
  for (const auto& [which, total] : totals) {
    const auto& [is_output, number] = which;
    text += Cat("  ", is_output ? plan.outputs[number].name : Cat("input ", number), ": ",
                Chunks(ElementCount(total.first->counts())), " of ", total.first->chunk, ", ",
                total.second, is_output ? " encoded\n" : " decoded\n");
  }
  return text;
}

std::string TotalLine(const Plan& plan) {
  const Cost& cost = plan.cost;
  const Index temporaries = std::ranges::count_if(plan.stores, [](const StorePlan& store) {
    return store.role == StorePlan::Role::kTemporary && store.last_pass >= 0;
  });
  return Cat("  ", cost.passes, cost.passes == 1 ? " pass, " : " passes, ",
             temporaries == 0 ? "no" : Cat(temporaries),
             temporaries > 1 ? " temporaries, " : " temporary, ", FormatBytes(cost.bytes_moved),
             " moved, peak memory ", FormatBytes(cost.memory_bytes), ", ",
             cost.spill_bytes == 0 ? "no spill" : Cat("spill ", FormatBytes(cost.spill_bytes)),
             "\n");
}

}  // namespace

Description Describe(const Chain& chain, const Plan& plan) {
  return {.outputs = plan.outputs,
          .plan = Cat("Steps\n", StepLines(chain, plan), "Plan\n", PassPrinter(plan).Print(),
                      ChunkLines(plan), "Cost\n", TotalLine(plan)),
          .passes = plan.cost.passes,
          .bytes_moved = plan.cost.bytes_moved,
          .memory_bytes = plan.cost.memory_bytes,
          .spill_bytes = plan.cost.spill_bytes,
          .work = plan.cost.work};
}

}  // namespace reaxis
