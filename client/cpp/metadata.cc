#include "client/cpp/metadata.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "wire/protocol.h"
#include "wire/request_id.h"

namespace reaxis::client {
namespace {

// Servers take 8 KiB of headers by default, and gRPC's own need some of that.
constexpr std::size_t kMostMetadataBytes = 7 << 10;
// What HTTP/2 counts for each header, beside its key and value.
constexpr std::size_t kHeaderOverhead = 32;

absl::Status CheckEntry(const std::string& key, std::string_view value) {
  const auto fits_key = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (key.empty() || !std::ranges::all_of(key, fits_key)) {
    return Invalid("the metadata key ", Quoted(key), " must be made of letters, digits and '-_.'");
  }
  constexpr std::array kOwnKeys = {"content-type", "te", "user-agent", "host", "connection"};
  if (key.starts_with("grpc-") || std::ranges::count(kOwnKeys, key) > 0) {
    return Invalid("the metadata key ", Quoted(key), " is gRPC's own");
  }
  // A server would silently replace such an id with one of its own.
  if (key == wire::kRequestIdKey && !wire::IsRequestId(value)) {
    return Invalid("the request id ", Quoted(value),
                   " must be 1 to 64 letters, digits and '-_.:/=+'");
  }
  if (key.ends_with("-bin") || std::ranges::all_of(value, absl::ascii_isprint)) {
    return absl::OkStatus();
  }
  return Invalid("the metadata ", Quoted(key),
                 " must be printable ASCII, or have a key that ends in -bin");
}

}  // namespace

absl::Status AddMetadata(const CallMetadata& more, CallMetadata& metadata) {
  CallMetadata added;
  for (const auto& [given, value] : more) {
    const std::string key = absl::AsciiStrToLower(given);
    REAXIS_RETURN_IF_ERROR(CheckEntry(key, value));
    added.emplace_back(key, value);
  }
  std::erase_if(metadata, [&](const auto& entry) {
    return std::ranges::count(added, entry.first, &CallMetadata::value_type::first) > 0;
  });
  metadata.insert(metadata.end(), added.begin(), added.end());
  std::size_t bytes = 0;
  for (const auto& [key, value] : added) bytes += key.size() + value.size() + kHeaderOverhead;
  if (bytes <= kMostMetadataBytes) return absl::OkStatus();
  return Invalid("the metadata takes ", bytes, " bytes, and may take ", kMostMetadataBytes);
}

}  // namespace reaxis::client
