#include "client/embedded/runtime.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis::embedded {
namespace {

// The limit is half of the machine by default, which is too much to keep from the host program.
constexpr Index kMostKeptBytes = Index{1} << 30;
constexpr Index kMostPlanBytes = Index{16} << 20;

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
      trimmer_(executor_.pool()),
      plans_(kMostPlanBytes) {
  executor_.pool().KeepAtMost(std::min(kMostKeptBytes, gate_.largest()));
}

bool Runtime::is_inherited() const { return forks_ != ForkCount(); }

std::shared_ptr<Runtime> Runtime::Successor() const {
  auto successor = std::make_shared<Runtime>(executor_.options(), folder_);
  successor->closed_ = is_closed();
  return successor;
}

Limits Runtime::limits() const {
  Limits limits = executor_.limits();
  limits.memory = gate_.largest();
  return limits;
}

void Runtime::Close() {
  closed_ = true;
  executor_.pool().KeepAtMost(0);
  executor_.pool().Trim();
}

}  // namespace reaxis::embedded
