#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/ops/arguments.h"
#include "core/ops/chain_text.h"
#include "core/ops/step_error.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Value::Kind;

template <typename Op>
Op OpOf(const Argument& argument, std::string_view kind, std::span<const Op> all) {
  const std::string word = argument.Word();
  const auto found = std::ranges::find(all, word, [](Op op) { return OpName(op); });
  if (found != all.end()) return *found;
  if (argument.given()) {
    std::vector<std::string_view> names;
    for (const Op op : all) names.push_back(OpName(op));
    argument.Refuse(UnknownName(kind, word, names));
  }
  return all[0];
}

std::optional<DType> DTypeOf(const Argument& argument) {
  if (!argument.given()) return std::nullopt;
  const absl::StatusOr<DType> dtype = ParseDType(argument.Word());
  if (dtype.ok()) return *dtype;
  argument.Refuse(dtype.status().message());
  return std::nullopt;
}

// Integers written one by one, or as one list.
Indices SpreadIntegers(Arguments& arguments, std::string_view name) {
  if (arguments.NextKind() != kNumber) return arguments.Optional(name).Integers();
  Indices integers;
  arguments.Variadic(name, {kNumber},
                     [&](const Argument& each) { integers.push_back(each.Integer()); });
  return integers;
}

void Read(Arguments& arguments, PermuteStep& step) {
  if (arguments.NextKind() == kNumber) {
    step.axes = SpreadIntegers(arguments, "axes");
  } else if (const Argument axes = arguments.Optional("axes"); axes.Is(kTensor)) {
    step.axes_from = axes.Tensor();
  } else {
    step.axes = axes.Integers();
  }
  step.inverse = arguments.Keyword("inverse").Flag();
}

void Read(Arguments& arguments, SwapAxesStep& step) {
  step.axis1 = arguments.Required("axis1").Integer();
  step.axis2 = arguments.Required("axis2").Integer();
}

void Read(Arguments& arguments, MoveAxisStep& step) {
  step.source = arguments.Required("source").Integers();
  step.destination = arguments.Required("destination").Integers();
}

void Read(Arguments& arguments, ReshapeStep& step) {
  step.shape = SpreadIntegers(arguments, "shape");
}

template <typename PatternStep>
  requires std::is_same_v<PatternStep, RearrangeStep> || std::is_same_v<PatternStep, RepeatStep>
void Read(Arguments& arguments, PatternStep& step) {
  step.pattern = arguments.Required("pattern").String();
  step.sizes = arguments.AxisSizes();
}

void Read(Arguments& arguments, SliceStep& step) {
  arguments.Variadic("indices", {kNumber, kRange, kEllipsis, kName, kList, kString, kTensor},
                     [&](const Argument& each) { step.items.push_back(each.SliceItem()); });
}

void Read(Arguments& arguments, SubtensorStep& step) {
  step.index = arguments.Required("index").Integer();
  step.axes = arguments.Required("axes").Integers();
}

template <typename JoinStep>
  requires std::is_same_v<JoinStep, ConcatStep> || std::is_same_v<JoinStep, StackStep>
void Read(Arguments& arguments, JoinStep& step) {
  arguments.Variadic("tensors", {kTensor, kList, kName, kString}, [&](const Argument& tensors) {
    tensors.ForEach([&](const Argument& each) { step.others.push_back(each.Tensor()); });
  });
  const Argument axis = arguments.Optional("axis");
  // NumPy would flatten the tensors, so None cannot stand for the default.
  if (axis.Is(kName) && !axis.given()) axis.Refuse("axis=None is not taken; reshape(-1) flattens");
  step.axis = axis.Integer();
}

void Read(Arguments& arguments, PutStep& step) {
  step.value = arguments.Required("value").Tensor();
  step.index = arguments.Required("index").Integer();
  step.axis = arguments.Optional("axis").Integer();
}

void Read(Arguments& arguments, CastStep& step) {
  step.dtype = DTypeOf(arguments.Required("dtype")).value_or(step.dtype);
  const Argument round = arguments.Optional("round");
  if (!round.given()) return;
  constexpr std::array<std::string_view, 2> kRoundings = {"nearest", "toward_zero"};
  const std::string word = round.Word();
  step.round_to_nearest = word == kRoundings[0];
  if (step.round_to_nearest) return;
  if (word != kRoundings[1] && word != "zero" && word != "trunc") {
    round.Refuse(UnknownName("rounding", word, kRoundings));
  } else if (!IsInteger(step.dtype)) {
    round.Refuse("round=", word, " applies only to a cast to an integer, not to ", step.dtype);
  }
}

void Read(Arguments& arguments, AffineStep& step) {
  step.scale = arguments.Optional("scale").Reals();
  step.offset = arguments.Optional("offset").Reals();
  step.mean = arguments.Keyword("mean").Reals();
  step.std = arguments.Keyword("std").Reals();
  step.axis = arguments.Keyword("axis").Integer(step.axis);
}

void Read(Arguments& arguments, NormalizeStep& step) {
  if (const Argument mean = arguments.Peek("mean"); mean.given()) {
    mean.Refuse("normalize divides by the L2 norm; affine takes mean and std");
  }
  step.axes = arguments.Optional("axes").OptionalIntegers();
}

void Read(Arguments& arguments, ReduceStep& step) {
  arguments.Required("op").ForEach(
      [&](const Argument& op) { step.ops.push_back(OpOf(op, "reduction", AllReduceOps())); });
  if (arguments.NextKind() == kString) {
    step.pattern = arguments.Optional("pattern").String();
    step.axes = arguments.Keyword("axes").OptionalIntegers();
  } else {
    if (arguments.NextKind() == kName && arguments.NextText() != "None") {
      arguments.Refuse("several reductions go in brackets, as [max,argmax]");
    }
    step.axes = arguments.Optional("axes").OptionalIntegers();
    step.pattern = arguments.Keyword("pattern").String();
  }
  step.keepdims = arguments.Keyword("keepdims").Flag();
  step.ddof = arguments.Keyword("ddof").Real();
  step.skip_nan = arguments.Keyword("skip_nan").Flag();
  step.mask = arguments.Keyword("mask").Tensor();
  step.dtype = DTypeOf(arguments.Keyword("dtype"));
  if (!step.pattern.empty()) step.sizes = arguments.AxisSizes();
}

void Read(Arguments& arguments, CompareStep& step) {
  step.op = OpOf(arguments.Required("op"), "comparison", AllCompareOps());
  step.other = arguments.Required("other").Tensor();
  step.axes = arguments.Optional("axes").OptionalIntegers();
  step.other_axes = arguments.Keyword("other_axes").OptionalIntegers();
  step.all_pairs = arguments.Keyword("all_pairs").Flag();
  step.keepdims = arguments.Keyword("keepdims").Flag();
}

// In the order of Step.
constexpr std::array<std::string_view, std::variant_size_v<Step>> kStepNames = {
    "permute", "swapaxes", "moveaxis", "reshape", "rearrange", "repeat",    "slice",  "subtensor",
    "concat",  "stack",    "put",      "cast",    "affine",    "normalize", "reduce", "compare",
};

// Each makes `step` the alternative of its own index and fills it.
constexpr auto kReaders = []<std::size_t... kKinds>(std::index_sequence<kKinds...>) {
  return std::array{
      +[](Arguments& arguments, Step& step) { Read(arguments, step.emplace<kKinds>()); }...};
}(std::make_index_sequence<kStepNames.size()>());

// Other libraries' words are too far from ours for a spelling suggestion.
std::string UnknownStep(std::string_view name) {
  const auto instead = [&](const auto&... parts) {
    return Cat("unknown step ", Quoted(name), "; did you mean '", parts..., "'?");
  };
  for (const ReduceOp op : AllReduceOps()) {
    if (name == OpName(op)) return instead("reduce(", name, ")");
  }
  for (const CompareOp op : AllCompareOps()) {
    if (name == OpName(op)) return instead("compare(", name, ", @other)");
  }
  constexpr std::pair<std::string_view, std::string_view> kTranslations[] = {
      {"transpose", "permute"},
      {"astype", "cast"},
      {"concatenate", "concat"},
      {"cat", "concat"},
      {"view", "reshape"},
      {"flatten", "reshape(-1)"},
      {"tile", "repeat"},
      {"flip", "slice(..., ::-1)"},
      {"squeeze", "slice(0)"},
      {"unsqueeze", "slice(None)"},
      {"expand_dims", "slice(None)"},
  };
  for (const auto& [theirs, ours] : kTranslations) {
    if (name == theirs) return instead(ours);
  }
  return UnknownName("step", name, kStepNames);
}

}  // namespace

std::span<const std::string_view> AllStepNames() { return kStepNames; }

std::string_view StepName(const Step& step) { return kStepNames[step.index()]; }

absl::StatusOr<Chain> ParseChain(std::string_view text) {
  if (text.size() > kMaxChainBytes) {
    return Invalid("the chain is too long: its text has ", text.size(), " bytes and may have ",
                   kMaxChainBytes);
  }
  const auto column = [&](const char* place) { return place - text.data() + 1; };
  FirstMistake mistake;
  Scanner scanner(text, mistake);
  Chain chain;
  if (scanner.AtEnd()) return chain;
  do {
    if (chain.steps.size() == kMaxSteps) return TooManySteps();
    const std::string_view name = scanner.ReadName();
    const std::size_t kind = std::ranges::find(kStepNames, name) - kStepNames.begin();
    const bool known = kind < kStepNames.size();
    chain.columns.push_back(column(name.data()));
    if (name.empty()) {
      scanner.Expected("a step, such as permute(1,0),");
    } else if (!known) {
      mistake.Note(name, UnknownStep(name));
    } else if (Arguments arguments(scanner, mistake); !mistake.found()) {
      kReaders[kind](arguments, chain.steps.emplace_back());
      arguments.Finish();
      if (!scanner.AtEnd() && !scanner.Sees('|')) scanner.Expected("'|' or the end of the chain");
    }
    if (mistake.found()) {
      return StepError(chain.columns.size(), known ? name : "", mistake.message(),
                       column(mistake.place()));
    }
  } while (scanner.Accept('|'));
  return chain;
}

}  // namespace reaxis
