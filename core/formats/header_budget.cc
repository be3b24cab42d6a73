#include "core/formats/header_budget.h"

#include "core/base/status.h"
#include "core/formats/format.h"

namespace reaxis {
namespace {

constexpr Index kMiB = Index{1} << 20;
// Of the 128 MiB above the limit, the rest is for the program, its threads and its spools.
constexpr Index kAllowance = 104 * kMiB;

// A tensor also has a store, a task and a place in two lists, and the allocator adds to each block.
constexpr Index kTensorBytes = sizeof(Member) + sizeof(Job) + 144;
// A result also has a place in the written header, and its name may gain an ending.
constexpr Index kResultBytes = sizeof(OutputSpec) + 56;
// libzip keeps a source, a directory entry and a copy of the name for each member that it writes.
constexpr Index kZipResultBytes = 1280;

}  // namespace

void HeaderBudget::AddTensors(Index count, Index name_bytes) {
  const Index each = kTensorBytes + results_ * (kResultBytes + (to_npz_ ? kZipResultBytes : 0));
  Add(SaturatingMultiply(count, each));
  Add(SaturatingMultiply(name_bytes, 1 + results_ * (to_npz_ ? 2 : 1)));
}

Index HeaderBudget::Excess() const {
  return std::max<Index>(SaturatingAdd(kept_, borrowed_) - kAllowance, 0);
}

bool HeaderBudget::exceeded() const { return Excess() > 0 && left() < kMiB; }

absl::Status HeaderBudget::Check() const {
  if (!exceeded()) return absl::OkStatus();
  constexpr Index kMiBForChains = 32;
  return absl::ResourceExhaustedError(
      Cat("the names and metadata of the inputs do not fit in memory; pass --memory-limit ",
          Excess() / kMiB + kMiBForChains, "MiB"));
}

}  // namespace reaxis
