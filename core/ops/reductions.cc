#include "core/ops/reductions.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/base/status.h"
#include "core/ops/checks.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// How a result's dtype follows from the input's.
enum class Yields {
  kSame,
  kWidened,  // Integers become 64 bits wide; floats stay.
  kFloat,    // Integers become float64; floats stay.
  kInt64,
  kBool,
};

struct Facts {
  std::string_view name;
  Yields yields;
  bool takes_complex = false;
  bool takes_ddof = false;
  bool needs_an_element = false;
};

using enum Yields;

// In the order of ReduceOp.
constexpr auto kReductions = std::to_array<Facts>({
    {.name = "sum", .yields = kWidened, .takes_complex = true},
    {.name = "mean", .yields = kFloat, .takes_complex = true},
    {.name = "prod", .yields = kWidened},
    {.name = "min", .yields = kSame, .needs_an_element = true},
    {.name = "max", .yields = kSame, .needs_an_element = true},
    {.name = "argmin", .yields = kInt64, .needs_an_element = true},
    {.name = "argmax", .yields = kInt64, .needs_an_element = true},
    {.name = "var", .yields = kFloat, .takes_ddof = true},
    {.name = "std", .yields = kFloat, .takes_ddof = true},
    {.name = "l1", .yields = kFloat},
    {.name = "l2", .yields = kFloat},
    {.name = "linf", .yields = kFloat},
    {.name = "logsumexp", .yields = kFloat},
    {.name = "any", .yields = kBool},
    {.name = "all", .yields = kBool},
    {.name = "count_nonzero", .yields = kInt64},
    {.name = "bias", .yields = kFloat},
});

// In the order of CompareOp.
constexpr auto kComparisons = std::to_array<Facts>({
    {.name = "dot", .yields = kWidened},
    {.name = "cosine_similarity", .yields = kFloat},
    {.name = "cosine_distance", .yields = kFloat},
    {.name = "euclidean", .yields = kFloat},
    {.name = "manhattan", .yields = kFloat},
    {.name = "hamming", .yields = kFloat},
    {.name = "jaccard", .yields = kFloat},
    {.name = "bit_hamming", .yields = kInt64},
});

template <typename Op, std::size_t kCount>
constexpr auto kAllOps = [] {
  std::array<Op, kCount> all{};
  for (std::size_t i = 0; i < kCount; ++i) all[i] = static_cast<Op>(i);
  return all;
}();

const Facts& FactsOf(ReduceOp op) { return kReductions[static_cast<std::size_t>(op)]; }
const Facts& FactsOf(CompareOp op) { return kComparisons[static_cast<std::size_t>(op)]; }

std::vector<std::string_view> NamesOf(std::span<const Facts> table) {
  std::vector<std::string_view> names;
  for (const Facts& facts : table) names.push_back(facts.name);
  return names;
}

std::ptrdiff_t PositionOf(std::string_view name, std::span<const Facts> table) {
  const auto found = std::ranges::find(table, name, &Facts::name);
  REAXIS_CHECK(found != table.end());
  return found - table.begin();
}

absl::StatusOr<DType> ResultTypeOf(const Facts& facts, DType input) {
  if (IsComplex(input) && !facts.takes_complex) {
    return Invalid(facts.name, " does not take ", input, kAdviceOnComplex);
  }
  if (facts.yields == kInt64) return DType::kInt64;
  if (facts.yields == kBool) return DType::kBool;
  if (facts.yields == kSame || IsFloat(input) || IsComplex(input)) return input;
  if (facts.yields == kFloat) return DType::kFloat64;
  return KindOf(input) == DTypeKind::kUnsigned ? DType::kUint64 : DType::kInt64;
}

}  // namespace

std::span<const ReduceOp> AllReduceOps() { return kAllOps<ReduceOp, kReductions.size()>; }
std::span<const CompareOp> AllCompareOps() { return kAllOps<CompareOp, kComparisons.size()>; }

std::string_view OpName(ReduceOp op) { return FactsOf(op).name; }
std::string_view OpName(CompareOp op) { return FactsOf(op).name; }

ReduceOp ReduceOpNamed(std::string_view name) {
  return static_cast<ReduceOp>(PositionOf(name, kReductions));
}
CompareOp CompareOpNamed(std::string_view name) {
  return static_cast<CompareOp>(PositionOf(name, kComparisons));
}

std::vector<std::string_view> ReductionNames() {
  std::vector<std::string_view> names = NamesOf(kReductions);
  names.insert(names.end(), {kMedianName, kQuantileName});
  return names;
}

std::vector<std::string_view> CompareOpNames() { return NamesOf(kComparisons); }

absl::StatusOr<DType> ResultType(ReduceOp op, DType input) {
  return ResultTypeOf(FactsOf(op), input);
}
absl::StatusOr<DType> ResultType(CompareOp op, DType input) {
  return ResultTypeOf(FactsOf(op), input);
}

bool NeedsAnElement(ReduceOp op) { return FactsOf(op).needs_an_element; }
bool TakesDdof(ReduceOp op) { return FactsOf(op).takes_ddof; }

}  // namespace reaxis
