#include "client/python/core/runtime.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/images/images.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"

namespace reaxis::python {
namespace {

// The limit is half of the machine by default, which is too much to keep from the rest of Python.
constexpr Index kMostKeptBytes = Index{1} << 30;
// What a parsed chain takes at most for each character of its text.
constexpr Index kChainBytesPerCharacter = 64;

int ForkCount() {
  static std::atomic<int> count = 0;
  [[maybe_unused]] static const int counting = ::pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

Index ResidentBytes(const PipelineFolder& folder) {
  Index bytes = 0;
  for (const auto& [name, tensor] : folder.tensors()) {
    if (tensor.store->access() == Access::kMemory) bytes += BufferFootprint(tensor.store->size());
  }
  return bytes;
}

absl::Status LoadTensors(PipelineFolder& folder, Index room) {
  for (const auto& [name, tensor] : folder.tensors()) {
    const Index size = tensor.store->size();
    if (BufferFootprint(size) > room) continue;
    room -= BufferFootprint(size);
    REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, AllocateBuffer(size));
    REAXIS_RETURN_IF_ERROR(tensor.store->Read(0, buffer.bytes));
    REAXIS_RETURN_IF_ERROR(tensor.store->Finish());
    folder.SetStore(name, std::make_shared<MemoryStore>(buffer.Share()));
  }
  return absl::OkStatus();
}

// Each list has its length before it, so that no two keys run together.
template <typename List>
void AppendList(std::string& key, const List& list) {
  const auto size = static_cast<std::uint32_t>(list.size());
  key.append(reinterpret_cast<const char*>(&size), sizeof(size));
  key.append(reinterpret_cast<const char*>(list.data()), size * sizeof(list[0]));
}

// Everything that a plan depends on.
absl::StatusOr<std::string> PlanKey(std::string_view text, const Chain& chain,
                                    std::span<const Input> inputs, Access sink) {
  std::string key;
  key.reserve(text.size() + 128 * inputs.size());
  key += static_cast<char>(sink);
  AppendList(key, text);
  for (const Input& input : inputs) {
    const Access access = input.store ? input.store->access() : Access::kSequential;
    key += {static_cast<char>(input.spec.dtype), static_cast<char>(access),
            static_cast<char>(input.big_endian), static_cast<char>(input.column_major)};
    AppendList(key, input.name);
    AppendList(key, input.spec.shape);
    AppendList(key, input.strides);
    const Image* image = Image::Of(input);
    Indices decoding = image == nullptr ? Indices() : image->Strides();
    if (image != nullptr) {
      decoding.insert(decoding.end(), {image->DecoderMemory(), image->header().work});
    }
    AppendList(key, decoding);
    if (!GivesAxes(chain, input)) continue;
    REAXIS_ASSIGN_OR_RETURN(const InputSpec spec, SpecOf(chain, input));
    AppendList(key, spec.values.value_or(Indices()));
  }
  return key;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Runtime>> Runtime::Create(const EngineOptions& options,
                                                         const std::string& pipelines) {
  PipelineFolder folder;
  if (!pipelines.empty()) {
    REAXIS_ASSIGN_OR_RETURN(folder, PipelineFolder::Load(pipelines));
    REAXIS_RETURN_IF_ERROR(LoadTensors(folder, Executor(options).options().memory_limit / 2));
  }
  return std::make_shared<Runtime>(options, std::move(folder));
}

Runtime::Runtime(const EngineOptions& options, PipelineFolder folder)
    : forks_(ForkCount()),
      folder_(std::move(folder)),
      executor_(options),
      gate_(executor_.options().memory_limit - ResidentBytes(folder_)),
      trimmer_(executor_.pool()) {
  executor_.pool().KeepAtMost(std::min(kMostKeptBytes, gate_.largest()));
}

bool Runtime::is_inherited() const { return forks_ != ForkCount(); }

std::shared_ptr<Runtime> Runtime::Successor() const {
  auto successor = std::make_shared<Runtime>(executor_.options(), folder_);
  successor->closed_ = is_closed();
  return successor;
}

absl::StatusOr<std::shared_ptr<const Chain>> Runtime::Parse(std::string_view text) {
  if (auto known = chains_.Find(text)) return known;
  REAXIS_ASSIGN_OR_RETURN(Chain parsed, ParseChain(text));
  auto chain = std::make_shared<const Chain>(std::move(parsed));
  chains_.Add(text, chain, std::ssize(text) * kChainBytesPerCharacter);
  return chain;
}

absl::StatusOr<std::shared_ptr<const Plan>> Runtime::MakePlan(
    std::string_view text, const Chain& chain, std::span<const Input> inputs, Access sink,
    const std::function<absl::Status()>& interrupt) {
  REAXIS_ASSIGN_OR_RETURN(const std::string key, PlanKey(text, chain, inputs, sink));
  if (auto known = plans_.Find(key)) return known;
  const Limits limits{gate_.largest(), executor_.limits().spill};
  REAXIS_ASSIGN_OR_RETURN(Plan made, Executor::MakePlan(chain, inputs, sink, limits, interrupt));
  ++plans_made_;
  auto plan = std::make_shared<const Plan>(std::move(made));
  plans_.Add(key, plan, plan->cost.plan_bytes + std::ssize(text) * kChainBytesPerCharacter);
  return plan;
}

void Runtime::Close() {
  closed_ = true;
  executor_.pool().KeepAtMost(0);
  executor_.pool().Trim();
}

}  // namespace reaxis::python
