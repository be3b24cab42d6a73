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

// One tensor to write: an output of a job, or the member that the job passes on.
struct Slot {
  const Job* job;
  const OutputSpec* output;  // Null for a member that is passed on.
  Index start = 0;           // Within the data.

  const StoredMember& stored() const { return job->member->stored; }
  const std::string& name() const { return output != nullptr ? output->name : job->member->name; }
  std::string dtype() const {
    return output != nullptr ? SafetensorsCode(output->spec.dtype) : stored().dtype;
  }
  const Shape& shape() const { return output != nullptr ? output->spec.shape : stored().shape; }
  Index bytes() const {
    return output != nullptr ? DataBytes(output->spec) : stored().bytes->size();
  }
};

absl::StatusOr<std::vector<Slot>> MakeSlots(std::span<const Job* const> jobs) {
  std::size_t count = 0;
  for (const Job* job : jobs) count += std::max<std::size_t>(job->outputs.size(), 1);
  std::vector<Slot> slots;
  slots.reserve(count);
  for (const Job* job : jobs) {
    if (!job->run) slots.push_back({job, nullptr});
    for (const OutputSpec& output : job->outputs) {
      slots.push_back({job, &output});
      if (slots.back().dtype().empty()) {
        return Invalid("safetensors has no ", output.spec.dtype, "; write ", Quoted(output.name),
                       " to npz, or cast it to complex64");
      }
    }
  }
  if (std::ranges::count(slots, kSafetensorsMetadataKey, &Slot::name) > 0) {
    return Invalid("safetensors reserves the name ", kSafetensorsMetadataKey);
  }
  return slots;
}

// Calls `visit` for each slot in the order of the data. Readers that map the file want each tensor
// aligned, and the format allows no padding, so with `align` the sizes that keep that go first.
absl::Status InDataOrder(std::span<Slot> slots, bool align,
                         absl::FunctionRef<absl::Status(Slot&)> visit) {
  for (Index alignment = align ? kSafetensorsLengthBytes : 1; alignment > 0; alignment /= 2) {
    for (Slot& slot : slots) {
      if (align && std::gcd(slot.bytes(), kSafetensorsLengthBytes) != alignment) continue;
      REAXIS_RETURN_IF_ERROR(visit(slot));
    }
  }
  return absl::OkStatus();
}

void WriteHeader(std::span<const Slot> slots, const std::optional<MetadataView>& metadata,
                 TextWriter& text) {
  std::string_view comma;
  const auto add_key = [&](std::string_view key) {
    text.Add(std::exchange(comma, ","));
    WriteJsonString(key, text);
    text.Add(":");
  };
  text.Add("{");
  if (metadata) {
    text.Add(QuoteJson(kSafetensorsMetadataKey) + ":{");
    for (const auto& [key, value] : *metadata) {
      add_key(key);
      WriteJsonString(value, text);
    }
    text.Add("}");
    comma = ",";
  }
  for (const Slot& slot : slots) {
    add_key(slot.name());
    text.Add(R"({"dtype":)");
    WriteJsonString(slot.dtype(), text);
    text.Add(Cat(R"(,"shape":)", slot.shape(), R"(,"data_offsets":[)", slot.start, ",",
                 SaturatingAdd(slot.start, slot.bytes()), "]}"));
  }
  text.Add("}");
  text.Add(std::string(RoundUp(text.size(), kSafetensorsLengthBytes) - text.size(), ' '));
}

}  // namespace

absl::Status WriteSafetensors(const Contents& contents, Output& output) {
  std::vector<const Job*> jobs;
  jobs.reserve(contents.jobs.size());
  for (const Job& job : contents.jobs) jobs.push_back(&job);
  return WriteShard(jobs, contents.origin.shards, output);
}

absl::Status WriteShard(std::span<const Job* const> jobs, std::span<const Shard> shards,
                        Output& output) {
  REAXIS_ASSIGN_OR_RETURN(std::vector<Slot> slots, MakeSlots(jobs));
  const std::optional<MetadataView> metadata = MetadataOf(shards);
  if (metadata && metadata->size() > kMaxMetadataKeys) {
    return Invalid("the shards together pass the limit of ", kMaxMetadataKeys, " keys of metadata");
  }
  // A pipe must take the outputs of one run as they come.
  const bool align = output.seekable() || slots.size() == jobs.size();
  Index data_bytes = 0;
  REAXIS_RETURN_IF_ERROR(InDataOrder(slots, align, [&](Slot& slot) {
    slot.start = std::exchange(data_bytes, SaturatingAdd(data_bytes, slot.bytes()));
    return absl::OkStatus();
  }));

  TextWriter measure(nullptr);
  WriteHeader(slots, metadata, measure);
  const Index length = measure.size();
  if (length > kMaxSafetensorsHeader) {
    return Invalid("the safetensors header would pass the format's limit of 100 MB");
  }
  const Index data_start = kSafetensorsLengthBytes + length;
  if (data_bytes > kMaxIndex - data_start) return Invalid("the results' total size overflows");
  REAXIS_RETURN_IF_ERROR(output.Reserve(data_start + data_bytes));
  TextWriter header(&output);
  header.Add({reinterpret_cast<const char*>(&length), kSafetensorsLengthBytes});
  WriteHeader(slots, metadata, header);
  REAXIS_RETURN_IF_ERROR(header.Finish());

  return InDataOrder(slots, align, [&](const Slot& slot) {
    const Job& job = *slot.job;
    if (!job.run) {
      return CopyStore(*slot.stored().bytes, output, data_start + slot.start, job.progress);
    }
    // One run writes all the outputs of a job, whose slots follow each other.
    if (slot.output != job.outputs.data()) return absl::OkStatus();
    std::vector<Index> starts;
    for (const Slot& each : std::span(&slot, job.outputs.size())) {
      starts.push_back(data_start + each.start);
    }
    WriterSink sink(output, job.outputs, std::move(starts));
    return job.run(sink);
  });
}

}  // namespace reaxis
