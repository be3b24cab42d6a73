// Decodes any bytes as a message of a call. What the decoder takes, generated code must read the
// same way, however the transport has cut the bytes up. The first byte chooses the kind of message,
// and the second the size of the pieces.

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "wire/request.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

bool Accepted(const absl::Status& status) {
  REAXIS_CHECK(status.ok() || absl::IsInvalidArgument(status));
  return status.ok();
}

void CheckRequest(Method method, const Rope& message) {
  BufferPool pool(0);
  const absl::StatusOr<Request> request = DecodeRequest(method, message, pool);
  if (!Accepted(request.status())) return;
  v1::TransformStreamRequest stream;
  REAXIS_CHECK(method == Method::kTransformStream
                   ? stream.ParseFromString(message.ToString())
                   : stream.mutable_request()->ParseFromString(message.ToString()));
  REAXIS_CHECK(stream.request().inputs_size() == std::ssize(request->inputs));
  for (int i = 0; i < stream.request().inputs_size(); ++i) {
    const v1::Tensor& tensor = stream.request().inputs(i);
    const Input& input = request->inputs[i];
    REAXIS_CHECK(input.name == tensor.name() && input.spec == *GetSpec(tensor));
    const Rope data(input.store != nullptr ? input.store->memory() : SharedBytes{});
    REAXIS_CHECK(data.ToString() == tensor.data());
  }
  REAXIS_CHECK(request->text == stream.request().chain());
  // The server prints every chain for its log, before anything has checked it.
  if (request->chain != nullptr) REAXIS_CHECK(!ToText(*request->chain).empty());
}

void CheckChunk(const Rope& message) {
  const absl::StatusOr<InputChunk> chunk = DecodeInputChunk(message);
  if (!Accepted(chunk.status())) return;
  v1::TransformStreamRequest stream;
  REAXIS_CHECK(stream.ParseFromString(message.ToString()) && stream.has_chunk());
  REAXIS_CHECK(chunk->input == stream.chunk().input());
  REAXIS_CHECK(chunk->data.ToString() == stream.chunk().data());
}

void Check(int kind, std::size_t piece, std::span<const std::byte> bytes) {
  Rope message;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    message.Append(SharedBytes{bytes.subspan(at, std::min(piece, bytes.size() - at))});
  }
  if (kind == 3) return CheckChunk(message);
  CheckRequest(kMethods[kind], message);
}

}  // namespace
}  // namespace reaxis::wire

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  reaxis::wire::Check(data[0] % 4, data[1] + 1, std::as_bytes(std::span(data + 2, size - 2)));
  return 0;
}
