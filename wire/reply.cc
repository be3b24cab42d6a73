#include "wire/reply.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "wire/fields.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using Outputs = google::protobuf::RepeatedPtrField<v1::Output>;

void SetOutputs(std::span<const OutputSpec> outputs, Outputs* field) {
  for (const OutputSpec& output : outputs) {
    v1::Output& added = *field->Add();
    added.set_name(output.name);
    SetSpec(output.spec, added);
  }
}

absl::StatusOr<std::vector<OutputSpec>> GetOutputs(const Outputs& field) {
  std::vector<OutputSpec> outputs;
  for (const v1::Output& output : field) {
    REAXIS_ASSIGN_OR_RETURN(TensorSpec spec, GetSpec(output));
    outputs.push_back({output.name(), std::move(spec)});
  }
  return outputs;
}

void SetDuration(std::chrono::nanoseconds time, google::protobuf::Duration* field) {
  constexpr std::chrono::seconds kSecond{1};
  field->set_seconds(time / kSecond);
  field->set_nanos(static_cast<std::int32_t>((time % kSecond).count()));
}

void SetSummary(const Summary& summary, v1::Summary& message) {
  SetDuration(summary.queue, message.mutable_queue_duration());
  SetDuration(summary.upload, message.mutable_upload_duration());
  SetDuration(summary.compute, message.mutable_compute_duration());
  SetDuration(summary.send, message.mutable_send_duration());
}

absl::Status Merge(const Rope& body, Header& header) {
  v1::Header message;
  REAXIS_RETURN_IF_ERROR(Parse(body, message));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<OutputSpec> outputs, GetOutputs(message.outputs()));
  header.outputs.insert(header.outputs.end(), outputs.begin(), outputs.end());
  return absl::OkStatus();
}

absl::Status Merge(Rope body, OutputChunk& chunk) {
  while (!body.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(body));
    if (field.Is(v1::OutputChunk::kOutputFieldNumber, WireType::kVarint)) {
      chunk.output = static_cast<int>(field.varint);
    } else if (field.Is(v1::OutputChunk::kOffsetFieldNumber, WireType::kVarint)) {
      chunk.offset = static_cast<Index>(field.varint);
    } else if (field.Is(v1::OutputChunk::kDataFieldNumber, WireType::kBytes)) {
      chunk.data = std::move(field.body);
    }
  }
  return absl::OkStatus();
}

std::chrono::nanoseconds GetDuration(const google::protobuf::Duration& field) {
  // No call takes this long, and a much longer time would overflow.
  constexpr std::int64_t kMostSeconds = 1'000'000'000;
  return std::chrono::seconds(std::clamp<std::int64_t>(field.seconds(), 0, kMostSeconds)) +
         std::chrono::nanoseconds(field.nanos());
}

absl::Status Merge(const Rope& body, Summary& summary) {
  v1::Summary message;
  REAXIS_RETURN_IF_ERROR(Parse(body, message));
  summary = {GetDuration(message.queue_duration()), GetDuration(message.upload_duration()),
             GetDuration(message.compute_duration()), GetDuration(message.send_duration())};
  return absl::OkStatus();
}

// The data stays where it lies, and protobuf parses the other fields.
absl::Status AddWholeOutput(Rope body, WholeReply& reply) {
  Rope& data = reply.data.emplace_back();
  std::string structure;
  while (!body.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(body));
    if (field.Is(v1::Tensor::kDataFieldNumber, WireType::kBytes)) {
      data = std::move(field.body);
    } else {
      AppendField(field, structure);
    }
  }
  v1::Tensor tensor;
  if (!tensor.ParseFromString(structure)) return Malformed();
  REAXIS_ASSIGN_OR_RETURN(TensorSpec spec, GetSpec(tensor));
  if (data.size() != DataBytes(spec)) {
    return Invalid("output ", reply.outputs.size(), " is ", spec, " and has ", data.size(),
                   " bytes");
  }
  reply.outputs.push_back({tensor.name(), std::move(spec)});
  return absl::OkStatus();
}

// As in protobuf, a part of a oneof merges with an earlier one of its kind and replaces any other.
template <typename Part>
absl::Status MergePart(Rope body, Reply& reply) {
  if (!std::holds_alternative<Part>(reply)) reply = Part{};
  return Merge(std::move(body), std::get<Part>(reply));
}

}  // namespace

Rope EncodeHeader(std::span<const OutputSpec> outputs) {
  v1::TransformResponse response;
  SetOutputs(outputs, response.mutable_header()->mutable_outputs());
  return Rope(response.SerializeAsString());
}

Rope EncodeOutputChunk(const OutputChunk& chunk) {
  v1::OutputChunk structure;
  structure.set_output(chunk.output);
  structure.set_offset(chunk.offset);
  return WithBytesField(
      "", v1::TransformResponse::kChunkFieldNumber,
      WithBytesField(structure.SerializeAsString(), v1::OutputChunk::kDataFieldNumber, chunk.data));
}

Rope EncodeSummary(const Summary& summary) {
  v1::TransformResponse response;
  SetSummary(summary, *response.mutable_summary());
  return Rope(response.SerializeAsString());
}

Rope EncodeApplyReply(std::span<const Tensor> results, const Summary& summary) {
  v1::ApplyResponse response;
  SetSummary(summary, *response.mutable_summary());
  Rope message(response.SerializeAsString());
  for (const Tensor& result : results) {
    v1::Tensor tensor;
    tensor.set_name(result.name);
    SetSpec(result.spec, tensor);
    message.Append(WithBytesField("", v1::ApplyResponse::kOutputsFieldNumber,
                                  WithBytesField(tensor.SerializeAsString(),
                                                 v1::Tensor::kDataFieldNumber, Rope(result.data))));
  }
  return message;
}

absl::StatusOr<Reply> DecodeReply(Rope message) {
  Reply reply;
  while (!message.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(message));
    if (field.Is(v1::TransformResponse::kHeaderFieldNumber, WireType::kBytes)) {
      REAXIS_RETURN_IF_ERROR(MergePart<Header>(std::move(field.body), reply));
    } else if (field.Is(v1::TransformResponse::kChunkFieldNumber, WireType::kBytes)) {
      REAXIS_RETURN_IF_ERROR(MergePart<OutputChunk>(std::move(field.body), reply));
    } else if (field.Is(v1::TransformResponse::kSummaryFieldNumber, WireType::kBytes)) {
      REAXIS_RETURN_IF_ERROR(MergePart<Summary>(std::move(field.body), reply));
    }
  }
  return reply;
}

absl::StatusOr<WholeReply> DecodeApplyReply(Rope message) {
  WholeReply reply;
  while (!message.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(message));
    if (field.Is(v1::ApplyResponse::kOutputsFieldNumber, WireType::kBytes)) {
      REAXIS_RETURN_IF_ERROR(AddWholeOutput(std::move(field.body), reply));
    } else if (field.Is(v1::ApplyResponse::kSummaryFieldNumber, WireType::kBytes)) {
      REAXIS_RETURN_IF_ERROR(Merge(field.body, reply.summary));
    }
  }
  if (reply.outputs.empty()) return Invalid("it has no output");
  return reply;
}

Rope EncodeDescription(const Description& description) {
  v1::DescribeResponse response;
  SetOutputs(description.outputs, response.mutable_outputs());
  response.set_plan(description.plan);
  response.set_passes(description.passes);
  response.set_bytes_moved(description.bytes_moved);
  response.set_memory_bytes(description.memory_bytes);
  response.set_spill_bytes(description.spill_bytes);
  response.set_work(description.work);
  return Rope(response.SerializeAsString());
}

absl::StatusOr<Description> DecodeDescription(const Rope& message) {
  v1::DescribeResponse response;
  REAXIS_RETURN_IF_ERROR(Parse(message, response));
  REAXIS_ASSIGN_OR_RETURN(std::vector<OutputSpec> outputs, GetOutputs(response.outputs()));
  return Description{.outputs = std::move(outputs),
                     .plan = response.plan(),
                     .passes = response.passes(),
                     .bytes_moved = response.bytes_moved(),
                     .memory_bytes = response.memory_bytes(),
                     .spill_bytes = response.spill_bytes(),
                     .work = response.work()};
}

}  // namespace reaxis::wire
