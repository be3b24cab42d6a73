#include "server/pipelines.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/io/memory.h"
#include "server/log.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

// How long a reload waits for memory before it lets calls read the files, and how long the loader
// then rests between its tries.
constexpr std::chrono::milliseconds kLoaderPause{500};
// A stop is noticed between two reads.
constexpr Index kBytesPerRead = Index{8} << 20;

struct ResidentData {
  ResidentData(Admission& admission, Index bytes) : reservation(admission, {.memory = bytes}) {}

  Admission::Reservation reservation;
  std::optional<MemoryStore> store;
};

std::string Contents(const PipelineFolder& folder) {
  const auto in_files = std::ranges::count_if(folder.tensors(), [](const auto& entry) {
    return entry.second.store->access() != Access::kMemory;
  });
  return Cat(folder.pipelines().size(), " pipelines and ", folder.tensors().size(),
             " resident tensors",
             in_files > 0 ? Cat(" (", in_files, " read from disk, for lack of memory)") : "");
}

}  // namespace

Pipelines::~Pipelines() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

absl::Status Pipelines::Start() {
  if (config_.pipelines.empty()) return absl::OkStatus();
  REAXIS_RETURN_IF_ERROR(Load());
  LogInfo(Cat("loaded ", Contents(*current())));
  thread_ = std::thread([this] { Tend(); });
  return absl::OkStatus();
}

void Pipelines::Reload() {
  if (config_.pipelines.empty()) return LogWarning("nothing to reload without --pipelines");
  const std::lock_guard lock(mutex_);
  reload_wanted_ = true;
  wake_.notify_one();
}

std::shared_ptr<const PipelineFolder> Pipelines::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void Pipelines::Tend() {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto asked = [this] { return reload_wanted_ || stopping_; };
    if (incomplete_) {
      wake_.wait_for(lock, kLoaderPause, asked);
    } else {
      wake_.wait(lock, asked);
    }
    if (stopping_) return;
    const bool reloads = std::exchange(reload_wanted_, false);
    lock.unlock();
    if (!reloads) {
      FinishLoading(config_.queue_timeout);
      continue;
    }
    const absl::Status status = Load();
    metrics_.CountReload(status.ok());
    if (status.ok()) {
      LogInfo(Cat("reloaded ", Contents(*current())));
    } else {
      LogWarning(Cat("the reload failed, and the earlier pipelines stay: ", status.message()));
    }
  }
}

absl::Status Pipelines::Load() {
  REAXIS_ASSIGN_OR_RETURN(PipelineFolder folder, PipelineFolder::Load(config_.pipelines));
  const absl::Status brought = BringIntoMemory(folder, kLoaderPause);
  if (!wire::IsBusy(brought)) REAXIS_RETURN_IF_ERROR(brought);
  for (const auto& [name, text] : folder.pipelines()) metrics_.AddPipeline(name);
  Publish(std::move(folder));
  // The earlier set has now let go of its memory, unless a call is using it.
  incomplete_ = false;
  if (!brought.ok()) FinishLoading(kLoaderPause);
  pool_.Trim();
  return absl::OkStatus();
}

void Pipelines::FinishLoading(Duration patience) {
  PipelineFolder folder = *current();
  const absl::Status brought = BringIntoMemory(folder, patience);
  Publish(std::move(folder));
  incomplete_ = wire::IsBusy(brought);
  if (!brought.ok() && !incomplete_) LogWarning(FromAbsl(brought.message()));
}

// The smallest go first, so that as many as possible fit. Busy means that some have to wait.
absl::Status Pipelines::BringIntoMemory(PipelineFolder& folder, Duration patience) {
  std::multimap<Index, const Input*> by_size;
  for (const auto& [name, tensor] : folder.tensors()) {
    by_size.emplace(BufferFootprint(tensor.store->size()), &tensor);
  }
  Index room = admission_.resident_share();
  for (const auto& [bytes, tensor] : by_size) {
    if (bytes > room) break;
    room -= bytes;
    if (tensor->store->access() == Access::kMemory) continue;
    absl::StatusOr<std::shared_ptr<Store>> store = ReadIntoMemory(*tensor->store, patience);
    REAXIS_RETURN_IF_ERROR(WithContext(Cat(tensor->name, ".npy"), store.status()));
    folder.SetStore(tensor->name, *std::move(store));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Store>> Pipelines::ReadIntoMemory(Store& file, Duration patience) {
  const Index bytes = BufferFootprint(file.size());
  if (admission_.load().resident + bytes > admission_.resident_share()) {
    return wire::Busy("earlier tensors are still in use");
  }
  const auto data = std::make_shared<ResidentData>(admission_, bytes);
  REAXIS_RETURN_IF_ERROR(data->reservation.Wait(patience, [this] {
    REAXIS_RETURN_IF_ERROR(Stopping());
    const std::lock_guard lock(mutex_);
    return reload_wanted_ ? wire::Busy("another reload goes first") : absl::OkStatus();
  }));
  data->reservation.MakeResident();
  REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, pool_.Allocate(file.size()));
  for (Index done = 0; done < file.size(); done += kBytesPerRead) {
    REAXIS_RETURN_IF_ERROR(Stopping());
    REAXIS_RETURN_IF_ERROR(
        file.Read(done, buffer.bytes.subspan(done, std::min(kBytesPerRead, file.size() - done))));
  }
  REAXIS_RETURN_IF_ERROR(file.Finish());
  return std::shared_ptr<Store>(data, &data->store.emplace(buffer.Share()));
}

void Pipelines::Publish(PipelineFolder folder) {
  auto other = std::make_shared<const PipelineFolder>(std::move(folder));
  // The earlier set is dropped after the lock, because freeing its tensors takes a while.
  const std::lock_guard lock(mutex_);
  current_.swap(other);
}

absl::Status Pipelines::Stopping() const {
  const std::lock_guard lock(mutex_);
  return stopping_ ? absl::CancelledError("the server is stopping") : absl::OkStatus();
}

}  // namespace reaxis::server
