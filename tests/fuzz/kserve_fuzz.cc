// Decodes any bytes as a request of KServe. What the decoder takes, generated code must read the
// same way, however the transport has cut the bytes up. The first byte is the size of the pieces.

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "server/kserve/messages.h"

namespace reaxis::server::kserve {
namespace {

// Each value, cut to `width` little-endian bytes.
template <typename Values>
void AppendValues(const Values& values, Index width, std::string& bytes) {
  for (const auto value : values) bytes.append(reinterpret_cast<const char*>(&value), width);
}

std::string DataOf(const inference::ModelInferRequest& request, int number, const Input& input) {
  const bool is_image = input.encoding == Encoding::kImage;
  if (request.raw_input_contents_size() > 0) {
    return request.raw_input_contents(number).substr(is_image ? sizeof(std::uint32_t) : 0);
  }
  const inference::InferTensorContents& typed = request.inputs(number).contents();
  if (is_image) return typed.bytes_contents(0);
  const Index width = ElementSize(input.spec.dtype);
  std::string bytes;
  AppendValues(typed.bool_contents(), width, bytes);
  AppendValues(typed.int_contents(), width, bytes);
  AppendValues(typed.int64_contents(), width, bytes);
  AppendValues(typed.uint_contents(), width, bytes);
  AppendValues(typed.uint64_contents(), width, bytes);
  AppendValues(typed.fp32_contents(), width, bytes);
  AppendValues(typed.fp64_contents(), width, bytes);
  return bytes;
}

void CheckInference(std::size_t piece, std::span<const std::byte> bytes) {
  wire::Rope message;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    message.Append(SharedBytes{bytes.subspan(at, std::min(piece, bytes.size() - at))});
  }
  BufferPool pool(0);
  const absl::StatusOr<Inference> decoded = DecodeInference(message, pool);
  if (!decoded.ok()) {
    REAXIS_CHECK(absl::IsInvalidArgument(decoded.status()) ||
                 absl::IsUnimplemented(decoded.status()));
    return;
  }
  inference::ModelInferRequest request;
  REAXIS_CHECK(request.ParseFromString(message.ToString()));
  REAXIS_CHECK(request.model_name() == decoded->fields.model_name());
  REAXIS_CHECK(request.inputs_size() == std::ssize(decoded->request.inputs));
  for (int i = 0; i < request.inputs_size(); ++i) {
    const Input& input = decoded->request.inputs[i];
    std::string data(input.store->size(), '\0');
    if (!input.store->Read(0, std::as_writable_bytes(std::span(data))).ok()) continue;
    REAXIS_CHECK(input.name == request.inputs(i).name() && data == DataOf(request, i, input));
  }
}

}  // namespace
}  // namespace reaxis::server::kserve

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 1) return 0;
  reaxis::server::kserve::CheckInference(data[0] + 1, std::as_bytes(std::span(data + 1, size - 1)));
  return 0;
}
