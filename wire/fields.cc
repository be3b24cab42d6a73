#include "wire/fields.h"

#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace reaxis::wire {
namespace {

constexpr int kTypeBits = 3;
constexpr std::uint64_t kMaxFieldNumber = (1 << 29) - 1;
// Protobuf's own parser takes a varint of at most 5 bytes as a tag or a length, and 10 as a value.
constexpr int kLongestPrefix = 5;
constexpr int kLongestValue = 10;

absl::StatusOr<std::uint64_t> TakeVarintOf(Rope& message, int most_bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 7 * most_bytes && !message.empty(); shift += 7) {
    std::byte next{};
    message.Read({&next, 1});
    const auto bits = std::to_integer<std::uint64_t>(next);
    value |= (bits & 0x7f) << shift;
    if (bits < 0x80) return value;
  }
  return Malformed();
}

void AppendTag(int number, WireType type, std::string& message) {
  AppendVarint(static_cast<std::uint64_t>(number) << kTypeBits | static_cast<int>(type), message);
}

}  // namespace

absl::Status Malformed() {
  return Invalid("the message is not valid protobuf, or holds text that is not UTF-8");
}

absl::Status Parse(const Rope& bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromString(bytes.ToString()) ? absl::OkStatus() : Malformed();
}

absl::StatusOr<std::uint64_t> TakeVarint(Rope& message) {
  return TakeVarintOf(message, kLongestValue);
}

absl::StatusOr<Field> TakeField(Rope& message) {
  REAXIS_ASSIGN_OR_RETURN(const std::uint64_t tag, TakeVarintOf(message, kLongestPrefix));
  const std::uint64_t number = tag >> kTypeBits;
  if (number == 0 || number > kMaxFieldNumber) return Malformed();
  Field field{static_cast<int>(number), static_cast<WireType>(tag % (1 << kTypeBits))};
  std::uint64_t length = 0;
  switch (field.type) {
    case WireType::kVarint: {
      REAXIS_ASSIGN_OR_RETURN(field.varint, TakeVarint(message));
      break;
    }
    case WireType::kBytes: {
      REAXIS_ASSIGN_OR_RETURN(length, TakeVarintOf(message, kLongestPrefix));
      break;
    }
    case WireType::kFixed64:
      length = 8;
      break;
    case WireType::kFixed32:
      length = 4;
      break;
    default:
      return Malformed();
  }
  if (std::cmp_greater(length, message.size())) return Malformed();
  field.body = message.Take(static_cast<Index>(length));
  return field;
}

absl::Status StructureCounter::Add(Index bytes) {
  bytes_ += bytes;
  if (bytes_ <= kMaxStructureBytes) return absl::OkStatus();
  return Invalid("the message holds more than ", FormatBytes(kMaxStructureBytes),
                 " beside its tensors' data");
}

absl::StatusOr<Field> StructureCounter::Next(Rope& message) {
  const Index before = message.size();
  REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(message));
  REAXIS_RETURN_IF_ERROR(Add(before - message.size() - field.body.size()));
  return field;
}

absl::StatusOr<std::string> ToUtf8(const Rope& body) {
  std::string plain = body.ToString();
  if (std::ranges::all_of(plain, absl::ascii_isascii)) return plain;
  // Protobuf offers its check of UTF-8 only as a part of parsing.
  google::protobuf::StringValue text;
  const Rope message = WithBytesField("", google::protobuf::StringValue::kValueFieldNumber, body);
  REAXIS_RETURN_IF_ERROR(Parse(message, text));
  return std::move(*text.mutable_value());
}

void AppendVarint(std::uint64_t value, std::string& message) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

void AppendField(const Field& field, std::string& message) {
  AppendTag(field.number, field.type, message);
  if (field.type == WireType::kVarint) AppendVarint(field.varint, message);
  if (field.type == WireType::kBytes) AppendVarint(field.body.size(), message);
  message += field.body.ToString();
}

Rope WithBytesField(std::string fields, int number, const Rope& body) {
  AppendTag(number, WireType::kBytes, fields);
  AppendVarint(body.size(), fields);
  Rope message(std::move(fields));
  message.Append(body);
  return message;
}

}  // namespace reaxis::wire
