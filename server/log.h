// The server's log: one line for each event, on standard error.
#pragma once

#include <string_view>

#include "server/record.h"

namespace reaxis::server {

enum class LogFormat { kText, kJson };
enum class LogLevel { kInfo, kWarning };

// Call first, before any thread starts. From then on a line that standard error has no room for is
// dropped, gRPC's own included, so a reader that has stopped or gone stalls nothing.
void StartLogging(LogFormat format, LogLevel level);

void LogInfo(std::string_view message);
void LogWarning(std::string_view message);
void LogCall(const CallRecord& record);

}  // namespace reaxis::server
