#include "client/cpp/replicas.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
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
  if (!options.token.empty()) {
    REAXIS_ASSIGN_OR_RETURN(const std::string token, wire::CleanToken(options.token));
    credentials.authorization = "Bearer " + token;
  }
  return credentials;
}

// About 0.2 s, 0.6 s and 1.8 s, which together outlast a restart, and then 5 s. The jitter keeps
// callers that failed together from returning together.
milliseconds Backoff(int retry) {
  std::random_device random;
  const double jitter = std::uniform_real_distribution(0.75, 1.25)(random);
  return milliseconds(std::lround(std::min(200 * std::pow(3.0, retry), 5000.0) * jitter));
}

absl::Status Pause(Connection& connection, Clock::time_point until, const Patience& patience) {
  while (Clock::now() < until) {
    REAXIS_RETURN_IF_ERROR(patience.Check());
    connection.Pause(std::min(until, patience.NextCheck()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Replicas>> Replicas::Open(const ClientOptions& options) {
  if (options.addresses.empty()) return Invalid("the client needs a server's address");
  if (options.retries < 0) return Invalid("retries is ", options.retries, "; it must be 0 or more");
  if (options.timeout < milliseconds(0)) return Invalid("the timeout is negative");
  REAXIS_ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials(options));
  std::vector<std::unique_ptr<Connection>> connections;
  for (const std::string& list : options.addresses) {
    for (const absl::string_view text : absl::StrSplit(list, ',')) {
      REAXIS_ASSIGN_OR_RETURN(const wire::Address address,
                              wire::Address::Parse(FromAbsl(absl::StripAsciiWhitespace(text))));
      connections.push_back(Connection::Open(address, credentials));
    }
  }
  return std::make_unique<Replicas>(std::move(connections), options);
}

Replicas::Replicas(std::vector<std::unique_ptr<Connection>> connections,
                   const ClientOptions& options)
    : connections_(std::move(connections)),
      // Bounded, so that a deadline does not overflow.
      timeout_(std::min<milliseconds>(options.timeout, std::chrono::years(10))),
      retries_(options.retries),
      // Clients that make one call each must not all start with the first replica.
      next_(std::random_device()()) {}

// The first turn from `first` on whose replica is in the best state.
std::size_t Replicas::Pick(std::size_t first) {
  const std::size_t count = connections_.size();
  if (count == 1) return first;
  std::pair best(Connection::State::kFailing, std::size_t{0});
  for (std::size_t step = 0; step < count; ++step) {
    best = std::min(best, {connections_[(first + step) % count]->Probe(), step});
  }
  return first + best.second;
}

absl::Status Replicas::Try(const char* path, const std::function<absl::Status()>& interrupt,
                           absl::FunctionRef<absl::Status(Call&)> attempt,
                           absl::FunctionRef<bool()> can_restart) {
  Patience patience{.interrupt = interrupt};
  if (timeout_ > milliseconds(0)) patience.deadline = Clock::now() + timeout_;
  std::size_t first = next_++;
  for (int retry = 0;; ++retry) {
    const std::size_t picked = Pick(first);
    // Replicas that were passed over lose their turn, or the next one would get theirs too.
    if (retry == 0) next_ += picked - first;
    Connection& connection = *connections_[picked % connections_.size()];
    absl::Status status = attempt(*connection.Start(path, patience));
    const bool may_pass = absl::IsUnavailable(status) || wire::IsBusy(status);
    if (!may_pass || retry == retries_ || !can_restart()) return status;
    const Clock::time_point again = Clock::now() + Backoff(retry);
    if (again >= patience.deadline) return status;
    REAXIS_RETURN_IF_ERROR(Pause(connection, again, patience));
    first = picked + 1;
  }
}

absl::StatusOr<wire::Rope> Replicas::Ask(const char* path, const wire::Rope& request) {
  std::optional<wire::Rope> reply;
  const auto attempt = [&](Call& call) -> absl::Status {
    REAXIS_RETURN_IF_ERROR(call.WriteAndClose(request));
    REAXIS_ASSIGN_OR_RETURN(reply, call.Read());
    REAXIS_ASSIGN_OR_RETURN(const std::optional<wire::Rope> second, call.Read());
    if (reply && !second) return absl::OkStatus();
    return absl::InternalError("the server did not send exactly one reply");
  };
  REAXIS_RETURN_IF_ERROR(Try(path, nullptr, attempt, [] { return true; }));
  return *std::move(reply);
}

}  // namespace reaxis::client
