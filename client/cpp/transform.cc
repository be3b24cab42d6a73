#include "client/cpp/transform.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/input_checks.h"
#include "wire/place.h"
#include "wire/request.h"

namespace reaxis::client {
namespace {

// This much data goes in the request, where the server can reach it in any order. The rest is sent
// only once the call is admitted, so a busy server refuses a large call before it is uploaded.
constexpr Index kInlineBytes = wire::kChunkBytes;

absl::Status BadReply(const std::string& what) {
  return absl::InternalError(Cat("the server's reply is wrong: ", what));
}

// Gives nothing once the call has ended with OK.
absl::StatusOr<std::optional<wire::Reply>> ReadReply(Call& call) {
  REAXIS_ASSIGN_OR_RETURN(std::optional<wire::Rope> message, call.Read());
  if (!message) return std::nullopt;
  absl::StatusOr<wire::Reply> reply = wire::DecodeReply(*std::move(message));
  if (!reply.ok()) return BadReply(std::string(reply.status().message()));
  return *std::move(reply);
}

}  // namespace

absl::StatusOr<std::vector<bool>> FindAxes(const RemoteCall& call, std::span<const Input> inputs) {
  std::vector<bool> gives_axes(inputs.size());
  if (std::ranges::none_of(inputs, MayGiveAxes)) return gives_axes;
  REAXIS_ASSIGN_OR_RETURN(const Chain steps, ParseChain(call.chain));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    gives_axes[i] = call.pipeline.empty() ? GivesAxes(steps, inputs[i]) : MayGiveAxes(inputs[i]);
  }
  return gives_axes;
}

absl::Status Transform::Prepare(const RemoteCall& call) {
  REAXIS_RETURN_IF_ERROR(CheckData(inputs_));
  REAXIS_ASSIGN_OR_RETURN(const std::vector<bool> gives_axes, FindAxes(call, inputs_));
  Index total = 0;
  for (const Input& input : inputs_) total = SaturatingAdd(total, input.store->size());
  method_ = total <= kInlineBytes ? wire::Method::kTransform : wire::Method::kTransformStream;

  std::vector<wire::Rope> inline_data(inputs_.size());
  Index room = kInlineBytes;
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const Store& store = *inputs_[i].store;
    // Sequential stores must be read in the order of the inputs, so they cannot go ahead.
    const bool small = store.size() <= room && store.access() != Access::kSequential;
    if (method_ == wire::Method::kTransform || small || gives_axes[i]) {
      REAXIS_ASSIGN_OR_RETURN(inline_data[i], packer_.PackWhole(inputs_[i], loan_));
      room -= store.size();
    } else {
      streamed_.push_back(i);
    }
  }
  request_ = wire::EncodeRequest(method_, call.chain, inputs_, inline_data, call.pipeline);
  return absl::OkStatus();
}

absl::Status Transform::Attempt(Call& call) {
  const bool streams = method_ == wire::Method::kTransformStream;
  REAXIS_RETURN_IF_ERROR(streams ? call.Write(request_) : call.WriteAndClose(request_));
  // Waiting for admission costs a round trip, but a refusal then finds the stores untouched. A
  // server can plan only once it has the images.
  const auto is_image = [&](int input) { return inputs_[input].encoding == Encoding::kImage; };
  const auto last_image = std::find_if(streamed_.rbegin(), streamed_.rend(), is_image);
  const std::size_t early = streamed_.rend() - last_image;
  moved_bytes_ = 0;
  total_bytes_ = 0;
  for (const int input : std::span(streamed_).first(early)) {
    REAXIS_RETURN_IF_ERROR(Upload(call, input));
  }
  REAXIS_RETURN_IF_ERROR(ReadHeader(call));
  for (const int input : std::span(streamed_).subspan(early)) {
    REAXIS_RETURN_IF_ERROR(Upload(call, input));
  }
  if (streams) REAXIS_RETURN_IF_ERROR(call.Close());
  REAXIS_RETURN_IF_ERROR(Download(call));
  if (options_.progress) options_.progress(1);
  return absl::OkStatus();
}

absl::Status Transform::TakeWholeReply(wire::Rope message) {
  absl::StatusOr<wire::WholeReply> reply = wire::DecodeApplyReply(std::move(message));
  if (!reply.ok()) return BadReply(std::string(reply.status().message()));
  summary_ = reply->summary;
  REAXIS_RETURN_IF_ERROR(sink_.Begin(reply->outputs));
  for (int output = 0; output < std::ssize(reply->data); ++output) {
    wire::Rope& data = reply->data[output];
    if (!data.empty()) REAXIS_RETURN_IF_ERROR(Deliver({output, 0, std::move(data)}));
  }
  if (options_.progress) options_.progress(1);
  return absl::OkStatus();
}

absl::Status Transform::ReadHeader(Call& call) {
  REAXIS_ASSIGN_OR_RETURN(std::optional<wire::Reply> reply, ReadReply(call));
  auto* header = reply ? std::get_if<wire::Header>(&*reply) : nullptr;
  if (header == nullptr) return BadReply("it does not start with a header");
  outputs_ = std::move(header->outputs);
  for (const int input : streamed_) total_bytes_ += DataBytes(inputs_[input].spec);
  for (const OutputSpec& output : outputs_) total_bytes_ += DataBytes(output.spec);
  return sink_.Begin(outputs_);
}

absl::Status Transform::Upload(Call& call, int input) {
  if (inputs_[input].store->access() == Access::kSequential) can_restart_ = false;
  return packer_.Pack(inputs_[input], loan_, options_, [&](const SharedBytes& piece) {
    for (wire::Rope rest(piece); !rest.empty();) {
      const wire::InputChunk chunk{input, rest.Take(std::min(rest.size(), wire::kChunkBytes))};
      REAXIS_RETURN_IF_ERROR(call.Write(wire::EncodeInputChunk(chunk)));
      Advance(chunk.data.size());
    }
    return absl::OkStatus();
  });
}

absl::Status Transform::Download(Call& call) {
  int output = 0;
  Index offset = 0;
  while (true) {
    for (; output < std::ssize(outputs_) && offset == DataBytes(outputs_[output].spec); ++output) {
      offset = 0;
    }
    REAXIS_ASSIGN_OR_RETURN(std::optional<wire::Reply> reply, ReadReply(call));
    const bool whole = output == std::ssize(outputs_);
    if (!reply) return whole ? absl::OkStatus() : BadReply(Cat("output ", output, " is cut short"));
    if (const auto* summary = std::get_if<wire::Summary>(&*reply)) summary_ = *summary;
    auto* chunk = std::get_if<wire::OutputChunk>(&*reply);
    if (chunk == nullptr || chunk->data.empty()) continue;
    const Index size = chunk->data.size();
    if (whole || chunk->output != output || chunk->offset != offset ||
        size > DataBytes(outputs_[output].spec) - offset) {
      return BadReply(Cat(size, " bytes at ", chunk->offset, " of output ", chunk->output,
                          " are out of place"));
    }
    REAXIS_RETURN_IF_ERROR(Deliver(std::move(*chunk)));
    offset += size;
    Advance(size);
  }
}

absl::Status Transform::Deliver(wire::OutputChunk chunk) {
  const Index size = chunk.data.size();
  if (sink_.access() == Access::kMemory) {
    const std::span<std::byte> room = sink_.memory(chunk.output);
    wire::Place(chunk.data, room.subspan(chunk.offset, size), std::ssize(room));
    return absl::OkStatus();
  }
  if (sink_.access() == Access::kSequential) can_restart_ = false;
  // A message arrives in many odd pieces. One aligned write suits a sink better than all of them.
  if (std::ssize(staging_.bytes) < size) {
    REAXIS_ASSIGN_OR_RETURN(staging_, AllocateBuffer(size));
  }
  const std::span<std::byte> bytes = staging_.bytes.first(size);
  chunk.data.Read(bytes);
  return sink_.Write(chunk.output, chunk.offset, {bytes});
}

void Transform::Advance(Index bytes) {
  moved_bytes_ += static_cast<double>(bytes);
  if (options_.progress && total_bytes_ > 0) options_.progress(moved_bytes_ / total_bytes_);
}

}  // namespace reaxis::client
