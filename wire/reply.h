// Encodes and decodes the messages that a server sends. The decoders pass over fields that they do
// not know, so that an old client works with a new server.
#pragma once

#include <chrono>
#include <span>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/transformer.h"
#include "wire/rope.h"

namespace reaxis::wire {

struct Header {
  std::vector<OutputSpec> outputs;
};

struct OutputChunk {
  int output = 0;
  Index offset = 0;
  Rope data;
};

struct Summary {
  std::chrono::nanoseconds queue{0};
  std::chrono::nanoseconds upload{0};
  std::chrono::nanoseconds compute{0};
  std::chrono::nanoseconds send{0};
};

// These borrow the data that they are given.
Rope EncodeApplyReply(std::span<const Tensor> results, const Summary& summary);
Rope EncodeHeader(std::span<const OutputSpec> outputs);
Rope EncodeOutputChunk(const OutputChunk& chunk);
Rope EncodeSummary(const Summary& summary);

// std::monostate stands for any other message.
using Reply = std::variant<std::monostate, Header, OutputChunk, Summary>;
absl::StatusOr<Reply> DecodeReply(Rope message);

// The reply to Apply. Each output has data of the size that its spec calls for.
struct WholeReply {
  std::vector<OutputSpec> outputs;
  std::vector<Rope> data;
  Summary summary;
};
absl::StatusOr<WholeReply> DecodeApplyReply(Rope message);

Rope EncodeDescription(const Description& description);
absl::StatusOr<Description> DecodeDescription(const Rope& message);

}  // namespace reaxis::wire
