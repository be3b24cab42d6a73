#include "core/exec/plan_cache.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/exec/executor.h"
#include "core/exec/inputs.h"
#include "core/images/images.h"
#include "core/io/chunked.h"

namespace reaxis {
namespace {

// Each list has its length before it, so that no two keys run together.
template <typename List>
void AppendToKey(std::string& key, const List& list) {
  const std::size_t size = std::size(list);
  key.append(reinterpret_cast<const char*>(&size), sizeof(size));
  if (size > 0) key.append(reinterpret_cast<const char*>(std::data(list)), size * sizeof(list[0]));
}

// Everything that a plan depends on, where no input is in chunks.
absl::StatusOr<std::string> PlanKey(std::string_view text, const Chain& chain,
                                    std::span<const Input> inputs, Access sink,
                                    const Limits& limits) {
  std::string key;
  key.reserve(text.size() + 64 + 128 * inputs.size());
  AppendToKey(key, text);
  const Index terms[] = {static_cast<Index>(sink), limits.memory, limits.spill, limits.threads};
  AppendToKey(key, terms);
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(const InputSpec spec, SpecOf(chain, input));
    const Access access = input.store ? input.store->access() : Access::kSequential;
    const Image* image = Image::Of(input);
    const int kind[] = {
        static_cast<int>(input.spec.dtype),        static_cast<int>(access),
        static_cast<int>(input.big_endian),        static_cast<int>(input.column_major),
        static_cast<int>(spec.values.has_value()), static_cast<int>(image != nullptr),
        static_cast<int>(input.axis_names.size())};
    AppendToKey(key, kind);
    AppendToKey(key, input.name);
    AppendToKey(key, input.spec.shape);
    AppendToKey(key, image != nullptr ? image->Strides() : input.strides);
    if (image != nullptr) AppendToKey(key, Indices{image->DecoderMemory(), image->header().work});
    if (spec.values) AppendToKey(key, *spec.values);
    for (const std::string& name : input.axis_names) AppendToKey(key, name);
  }
  return key;
}

// About what a plan takes, with the shape of each result of each step.
Index BytesToKeep(const Plan& plan) {
  constexpr Index kEntryBytes = 1024;
  constexpr Index kResultBytes = 512;
  Index results = std::ssize(plan.outputs);
  for (const ResolvedStep& step : plan.steps) results += std::ssize(step.results);
  return kEntryBytes + plan.cost.plan_bytes + results * kResultBytes;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Plan>> PlanCache::MakePlan(
    std::string_view text, const Chain& chain, std::span<const Input> inputs, Access sink,
    const Limits& limits, const std::function<absl::Status()>& interrupt) {
  const bool keeps = !text.empty() && std::ranges::none_of(inputs, [](const Input& input) {
    return ChunksOf(input) != nullptr;
  });
  std::string key;
  if (keeps) {
    REAXIS_RETURN_IF_ERROR(CheckSizes(inputs));
    REAXIS_ASSIGN_OR_RETURN(key, PlanKey(text, chain, inputs, sink, limits));
    if (std::shared_ptr<const Plan> known = Find(key)) return known;
  }
  REAXIS_ASSIGN_OR_RETURN(Plan made, Executor::MakePlan(chain, inputs, sink, limits, interrupt));
  auto plan = std::make_shared<const Plan>(std::move(made));
  if (keeps) Add(std::move(key), plan, BytesToKeep(*plan));
  return plan;
}

std::shared_ptr<const Plan> PlanCache::Find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = plans_.find(key);
  return found != plans_.end() ? found->second : nullptr;
}

void PlanCache::Add(std::string key, std::shared_ptr<const Plan> plan, Index bytes) {
  bytes += static_cast<Index>(key.capacity());
  // A few large plans must not push out all the small ones.
  if (bytes > capacity_ / 8) return;
  const std::lock_guard lock(mutex_);
  if (bytes_ + bytes > capacity_) {
    plans_.clear();
    bytes_ = 0;
  }
  if (plans_.emplace(std::move(key), std::move(plan)).second) bytes_ += bytes;
}

}  // namespace reaxis
