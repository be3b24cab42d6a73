#include "server/early_upload.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/io/spool.h"
#include "server/transfer.h"

namespace reaxis::server {
namespace {

bool IsStreamedImage(const Input& input) {
  return input.encoding == Encoding::kImage && input.store == nullptr;
}

// The stores keep this alive.
struct Received {
  Received(const std::string& folder, Index memory) : space(folder, /*spill_limit=*/0, memory) {}

  SpoolSpace space;
  std::unique_ptr<Admission::Reservation> spill;
  std::deque<Spool> spools;
};

}  // namespace

bool StreamsAnImage(const wire::Request& request) {
  return std::ranges::any_of(request.inputs, IsStreamedImage);
}

absl::Status ReceiveImages(JobRunner& runner, Job& job) {
  const std::span<Input> inputs = job.callers_inputs();
  const std::span<Input> early(
      inputs.begin(), std::find_if(inputs.rbegin(), inputs.rend(), IsStreamedImage).base());
  Index size = 0;
  for (const Input& input : early) {
    if (input.store == nullptr) size = SaturatingAdd(size, DataBytes(input.spec));
  }
  const bool in_memory = size <= runner.budget().open_calls / 4;
  const Index memory = in_memory ? size : 0;
  REAXIS_RETURN_IF_ERROR(
      job.slot.AddRequest(std::exchange(job.request.footprint, 0) + memory, /*large=*/true));
  const auto received = std::make_shared<Received>(runner.config().spill_dir, memory);
  if (!in_memory) {
    job.early_spill = size;
    REAXIS_ASSIGN_OR_RETURN(received->spill, runner.Reserve(job, {.spill = size}));
  }
  REAXIS_ASSIGN_OR_RETURN(const auto chunks,
                          runner.Reserve(job, {.chunks = std::min(size, wire::kMaxMessageBytes)}));

  std::vector<Input> arriving(inputs.begin(), inputs.end());
  Upload upload(job.caller, arriving, /*open=*/true);
  for (std::size_t i = 0; i < early.size(); ++i) {
    if (early[i].store != nullptr) continue;
    Spool& spool = received->spools.emplace_back(received->space);
    REAXIS_RETURN_IF_ERROR(spool.GrowTo(DataBytes(early[i].spec)));
    REAXIS_RETURN_IF_ERROR(CopyStore(*arriving[i].store, spool, 0, {}));
    early[i].store = std::shared_ptr<Store>(received, &spool);
  }
  return absl::OkStatus();
}

}  // namespace reaxis::server
