#include <algorithm>
#include <numeric>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/io/output.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// One tensor to write.
struct Slot {
  const Job* job;
  std::string_view name;
  std::string dtype;
  std::span<const Index> shape;
  Index bytes;
  Index start = 0;
};

absl::StatusOr<std::vector<Slot>> MakeSlots(std::span<const Job* const> jobs) {
  std::vector<Slot> slots;
  for (const Job* job : jobs) {
    if (const StoredMember& stored = job->member->stored; !job->run) {
      slots.push_back({job, job->member->name, stored.dtype, stored.shape, stored.bytes->size()});
    }
    for (const auto& [name, spec] : job->outputs) {
      slots.push_back({job, name, SafetensorsCode(spec.dtype), spec.shape, DataBytes(spec)});
      if (slots.back().dtype.empty()) {
        return Invalid("safetensors has no ", spec.dtype, "; write ", Quoted(name),
                       " to npz, or cast it to complex64");
      }
      if (name == kSafetensorsMetadataKey) {
        return Invalid("safetensors reserves the name ", kSafetensorsMetadataKey);
      }
    }
  }
  return slots;
}

std::string MakeHeader(const std::vector<Slot>& slots, const std::optional<Metadata>& metadata) {
  std::string text = "{";
  const auto add = [&](std::string_view key, std::string_view value) {
    text += Cat(text.back() == '{' ? "" : ",", QuoteJson(key), ":", value);
  };
  if (metadata) {
    add(kSafetensorsMetadataKey, "{");
    for (const auto& [key, value] : *metadata) add(key, QuoteJson(value));
    text += '}';
  }
  for (const Slot& slot : slots) {
    add(slot.name,
        Cat(R"({"dtype":)", QuoteJson(slot.dtype), R"(,"shape":)", slot.shape,
            R"(,"data_offsets":[)", slot.start, ",", SaturatingAdd(slot.start, slot.bytes), "]}"));
  }
  text += '}';
  const Index length = RoundUp(std::ssize(text), kSafetensorsLengthBytes);
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), kSafetensorsLengthBytes) + text;
}

}  // namespace

absl::Status WriteSafetensors(const Contents& contents, Output& output) {
  std::vector<const Job*> jobs;
  jobs.reserve(contents.jobs.size());
  for (const Job& job : contents.jobs) jobs.push_back(&job);
  return WriteShard(jobs, MetadataOf(contents.origin), output);
}

absl::Status WriteShard(std::span<const Job* const> jobs, const std::optional<Metadata>& metadata,
                        Output& output) {
  REAXIS_ASSIGN_OR_RETURN(std::vector<Slot> slots, MakeSlots(jobs));
  // Readers that map the file want each tensor aligned, and the format allows no padding, so the
  // sizes that keep the alignment go first. A pipe takes the outputs of a run as they come.
  std::vector<std::size_t> order(slots.size());
  std::iota(order.begin(), order.end(), 0);
  if (output.seekable() || slots.size() == jobs.size()) {
    std::ranges::sort(order, {}, [&](std::size_t i) {
      return std::pair(-std::gcd(slots[i].bytes, kSafetensorsLengthBytes), i);
    });
  }
  Index data_bytes = 0;
  for (const std::size_t i : order) {
    slots[i].start = std::exchange(data_bytes, SaturatingAdd(data_bytes, slots[i].bytes));
  }
  const std::string header = MakeHeader(slots, metadata);
  const Index data_start = std::ssize(header);
  if (data_start - kSafetensorsLengthBytes > kMaxSafetensorsHeader) {
    return Invalid("the safetensors header would pass the format's limit of 100 MB");
  }
  if (data_bytes > kMaxIndex - data_start) return Invalid("the results' total size overflows");
  REAXIS_RETURN_IF_ERROR(output.Reserve(data_start + data_bytes));
  REAXIS_RETURN_IF_ERROR(output.Append(header));

  for (const std::size_t i : order) {
    const Job& job = *slots[i].job;
    if (!job.run) {
      REAXIS_RETURN_IF_ERROR(
          CopyStore(*job.member->stored.bytes, output, data_start + slots[i].start, job.progress));
    } else if (i == 0 || slots[i - 1].job != &job) {
      std::vector<Index> starts(job.outputs.size());
      for (std::size_t j = 0; j < starts.size(); ++j) starts[j] = data_start + slots[i + j].start;
      WriterSink sink(output, job.outputs, std::move(starts));
      REAXIS_RETURN_IF_ERROR(job.run(sink));
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis
