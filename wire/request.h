// Encodes and decodes the messages that a client sends. The encoders borrow the data that they are
// given.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "core/tensor/buffer.h"
#include "reaxis/io.h"
#include "wire/protocol.h"
#include "wire/rope.h"

namespace reaxis::wire {

struct Request {
  // An input has a store when its data came inline or it has no elements.
  std::vector<Input> inputs;
  // The program is one of these three. Only steps that came as messages give a chain here, so that
  // a server need not parse a text that it has seen before.
  std::shared_ptr<const Chain> chain;
  std::string text;
  std::string pipeline;
  // A bound on the memory that the request holds, once its text is parsed too.
  Index footprint = 0;
};

struct InputChunk {
  int input = 0;
  Rope data;
};

// Encodes the first message of a call that has a program. `inline_data` has an entry for each
// input, which is empty when the data is not to go in this message.
Rope EncodeRequest(Method method, std::string_view chain, std::span<const Input> inputs,
                   std::span<const Rope> inline_data, std::string_view pipeline = "");

// Takes any bytes. The limits on inputs, steps and structure are checked as the message is read, so
// a hostile one cannot make it build much. Unknown fields and enum values are errors. Inline data
// is copied once, into a buffer of `pool`, because kernels need it aligned and in one piece.
absl::StatusOr<Request> DecodeRequest(Method method, Rope message, BufferPool& pool);

// These two handle the later messages of TransformStream, and copy no data.
Rope EncodeInputChunk(const InputChunk& chunk);
absl::StatusOr<InputChunk> DecodeInputChunk(Rope message);

// Checks a message of a type that has no fields.
absl::Status DecodeEmptyRequest(Rope message);

}  // namespace reaxis::wire
