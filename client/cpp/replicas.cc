#include "client/cpp/replicas.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/cpp/metadata.h"
#include "core/base/status.h"
#include "core/io/pipe.h"
#include "wire/retryable.h"
#include "wire/token.h"

namespace reaxis::client {
namespace {

using std::chrono::milliseconds;

absl::StatusOr<std::string> ReadPem(const char* what, const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return WithContext(what, text.status());
  if (text->find("-----BEGIN ") == std::string::npos) {
    return Invalid(what, ": ", PrintablePath(path), " is not a PEM file");
  }
  return text;
}

absl::StatusOr<Credentials> ReadCredentials(const ClientOptions& options) {
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return Invalid("a TLS certificate and its key go together; give both");
  }
  Credentials credentials;
  credentials.tls = options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty();
  REAXIS_ASSIGN_OR_RETURN(credentials.roots, ReadPem("TLS roots", options.tls_ca_file));
  REAXIS_ASSIGN_OR_RETURN(credentials.certificate,
                          ReadPem("TLS certificate", options.tls_cert_file));
  REAXIS_ASSIGN_OR_RETURN(credentials.key, ReadPem("TLS key", options.tls_key_file));
  return credentials;
}

absl::StatusOr<CallMetadata> MetadataOfEveryCall(const ClientOptions& options) {
  CallMetadata metadata;
  if (!options.token.empty()) {
    REAXIS_ASSIGN_OR_RETURN(const std::string token, wire::CleanToken(options.token));
    metadata.emplace_back(wire::kAuthorizationKey, "Bearer " + token);
  }
  REAXIS_RETURN_IF_ERROR(AddMetadata(options.metadata, metadata));
  return metadata;
}

// An address that has failed is tried last for this long.
constexpr std::chrono::seconds kPenalty{2};

// The waits are about 0.5 s, 1 s and 2 s, which together outlast a restart, and double up to 8 s.
// The jitter keeps callers that failed together from returning together.
milliseconds Backoff(int retry) {
  std::random_device random;
  const double jitter = std::uniform_real_distribution(0.75, 1.25)(random);
  return milliseconds(std::lround(std::min(500 * std::pow(2.0, retry), 8000.0) * jitter));
}

absl::Status Pause(Connection& connection, Clock::time_point until, const CallTerms& terms) {
  while (Clock::now() < until) {
    REAXIS_RETURN_IF_ERROR(terms.Check());
    connection.Pause(std::min(until, terms.NextCheck()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Replicas>> Replicas::Open(const ClientOptions& options) {
  if (options.addresses.empty()) return Invalid("the client needs a server's address");
  if (options.retries < 0) return Invalid("retries is ", options.retries, "; it must be 0 or more");
  if (options.timeout < milliseconds(0)) return Invalid("the timeout is negative");
  REAXIS_ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials(options));
  REAXIS_ASSIGN_OR_RETURN(CallMetadata metadata, MetadataOfEveryCall(options));
  std::vector<std::unique_ptr<Connection>> connections;
  for (const std::string& list : options.addresses) {
    for (const absl::string_view text : absl::StrSplit(list, ',')) {
      REAXIS_ASSIGN_OR_RETURN(const wire::Address address,
                              wire::Address::Parse(FromAbsl(absl::StripAsciiWhitespace(text))));
      connections.push_back(Connection::Open(address, credentials));
    }
  }
  return std::make_unique<Replicas>(std::move(connections), options, std::move(metadata));
}

Replicas::Replicas(std::vector<std::unique_ptr<Connection>> connections,
                   const ClientOptions& options, CallMetadata metadata)
    : connections_(std::move(connections)),
      failed_at_(connections_.size()),
      // The timeout is bounded, so that a deadline does not overflow.
      timeout_(std::min<milliseconds>(options.timeout, std::chrono::years(10))),
      retries_(options.retries),
      metadata_(std::move(metadata)),
      // Clients that make one call each must not all start with the first replica.
      turn_(std::random_device()()) {}

// Returns the number of every address. The best ones come first and take turns at the front.
std::vector<std::size_t> Replicas::InOrder() {
  if (connections_.size() == 1) return {0};
  const Clock::time_point recent = Clock::now() - kPenalty;
  std::vector<std::pair<bool, Connection::State>> ranks;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < connections_.size(); ++i) {
    ranks.emplace_back(failed_at_[i].load() > recent, connections_[i]->Probe());
    order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(ranks[i], i); });
  const auto best = static_cast<std::size_t>(std::ranges::count(ranks, ranks[order[0]]));
  std::rotate(order.begin(), order.begin() + turn_++ % best, order.begin() + best);
  return order;
}

absl::StatusOr<CallTerms> Replicas::TermsOf(const RemoteCall& call) const {
  CallTerms terms{.metadata = metadata_, .report = call.report};
  if (call.report != nullptr) *call.report = {};
  REAXIS_RETURN_IF_ERROR(AddMetadata(call.metadata, terms.metadata));
  if (!call.request_id.empty()) {
    REAXIS_RETURN_IF_ERROR(AddMetadata({{wire::kRequestIdKey, call.request_id}}, terms.metadata));
  }
  if (timeout_ > milliseconds(0)) terms.deadline = Clock::now() + timeout_;
  return terms;
}

absl::Status Replicas::Try(const char* path, const CallTerms& terms,
                           absl::FunctionRef<absl::Status(Call&)> attempt,
                           absl::FunctionRef<bool()> can_restart) {
  for (int retry = 0;; ++retry) {
    const std::vector<std::size_t> order = InOrder();
    absl::Status status;
    for (const std::size_t i : order) {
      status = attempt(*connections_[i]->Start(path, terms));
      const bool may_pass = absl::IsUnavailable(status) || wire::IsBusy(status);
      if (!may_pass || !can_restart()) return status;
      failed_at_[i] = Clock::now();
    }
    if (retry >= retries_) return status;
    Clock::duration wait = Backoff(retry);
    if (const Clock::duration left = terms.deadline - Clock::now(); left <= wait) {
      // One last round fits, if it starts well before the deadline.
      wait = left / 2;
      retry = retries_ - 1;
    }
    REAXIS_RETURN_IF_ERROR(Pause(*connections_[order[0]], Clock::now() + wait, terms));
  }
}

absl::StatusOr<wire::Rope> Replicas::Ask(const char* path, const CallTerms& terms,
                                         const wire::Rope& request) {
  absl::StatusOr<wire::Rope> reply;
  const auto attempt = [&](Call& call) { return (reply = call.Exchange(request)).status(); };
  REAXIS_RETURN_IF_ERROR(Try(path, terms, attempt, [] { return true; }));
  return reply;
}

}  // namespace reaxis::client
