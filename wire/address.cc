#include "wire/address.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"

namespace reaxis::wire {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const auto refuse = [text] {
    return Invalid(Quoted(text),
                   " is not an address; write HOST:PORT, such as localhost:50051, or unix:PATH");
  };
  if (constexpr std::string_view kScheme = "unix:"; text.starts_with(kScheme)) {
    std::string_view path = text.substr(kScheme.size());
    if (path.starts_with("///")) path.remove_prefix(2);
    if (path.empty()) return refuse();
    if (constexpr std::size_t kRoom = sizeof(sockaddr_un::sun_path); path.size() >= kRoom) {
      return Invalid("the path of a Unix socket has at most ", kRoom - 1, " bytes, but ",
                     Quoted(path), " has ", path.size());
    }
    return Address{.path = std::string(path)};
  }
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return refuse();
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const bool valid_host = !host.empty() && std::ranges::all_of(host, [bracketed](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' ||
           (bracketed && (c == ':' || c == '%'));
  });
  int port = 0;
  if (!valid_host || !absl::SimpleAtoi(ToAbsl(text.substr(colon + 1)), &port) || port < 0 ||
      port > 65535) {
    return refuse();
  }
  return Address{.host = std::string(host), .port = port};
}

bool Address::IsLoopback() const {
  if (in_addr v4{}; ::inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; ::inet_pton(AF_INET6, host.c_str(), &v6) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&v6) ||
           (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
  }
  const std::string name = absl::AsciiStrToLower(host);
  return is_unix() || name == "localhost" || name.ends_with(".localhost");
}

std::string Address::ForGrpc() const {
  if (!is_unix()) return ToText(*this);
  return Cat("unix:", absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}));
}

std::string ToText(const Address& address) {
  if (address.is_unix()) return Cat("unix:", address.path);
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return Cat(ipv6 ? "[" : "", address.host, ipv6 ? "]:" : ":", address.port);
}

}  // namespace reaxis::wire
