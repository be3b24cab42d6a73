// A crowd of callers, some of them rude, beside four polite ones on the same mix of transposes.
// Every byte of every result is checked.
#pragma once

#include <chrono>
#include <memory>

#include "bench/service/table.h"
#include "reaxis/client.h"
#include "tests/server/process.h"

namespace reaxis::bench {

enum class Traffic {
  kChains,
  // Half of the callers use KServe, and the server reloads its folder five times a second.
  kPipelines,
};

// Returns whether the server kept its promises.
bool MeasureCrowd(Traffic traffic, std::chrono::seconds length, Table& table);

std::unique_ptr<Client> Connect(const testing::Server& server, int retries = 3);

}  // namespace reaxis::bench
