// Reads and writes protobuf's encoding one field at a time. Generated code would copy a tensor's
// data into a string, and would build a whole message before its size could be judged.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "wire/protocol.h"
#include "wire/rope.h"

namespace reaxis::wire {

enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  bool Is(int field_number, WireType field_type) const {
    return number == field_number && type == field_type;
  }

  int number = 0;
  WireType type = WireType::kVarint;
  std::uint64_t varint = 0;  // The value of a kVarint.
  Rope body;                 // The value of any other type.
};

// The error for bytes that do not parse.
absl::Status Malformed();

// Has generated code parse a message that holds no tensor's data.
absl::Status Parse(const Rope& bytes, google::protobuf::MessageLite& message);

// Consumes the first field of `message`.
absl::StatusOr<Field> TakeField(Rope& message);

// Counts a request's structure, which is all of its bytes that are no tensor's data, and fails as
// soon as that passes the limit.
class StructureCounter {
 public:
  absl::Status Add(Index bytes);

  // Consumes the first field and counts all of it but its body, which may turn out to be data.
  absl::StatusOr<Field> Next(Rope& message);

  // A bound on the memory that the structure takes once it is parsed.
  Index footprint() const { return bytes_ * kStructureExpansion; }

 private:
  Index bytes_ = 0;
};

// Consumes one value of a packed list of integers.
absl::StatusOr<std::uint64_t> TakeVarint(Rope& message);

// Returns the text of a string field, or fails if it is not UTF-8.
absl::StatusOr<std::string> ToUtf8(const Rope& body);

// Each adds to an encoded message. A field's body is copied.
void AppendVarint(std::uint64_t value, std::string& message);
void AppendField(const Field& field, std::string& message);

// Returns a message of the already encoded `fields`, followed by field `number` holding `body`.
Rope WithBytesField(std::string fields, int number, const Rope& body);

}  // namespace reaxis::wire
