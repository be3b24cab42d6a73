// Prometheus metrics. Labels come from enums and the operator's names, so no caller can add a
// series.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/limits/admission.h"
#include "server/limits/budget.h"
#include "server/limits/call_limiter.h"
#include "server/record.h"

namespace reaxis::server {

class Metrics {
 public:
  // The gauges are read from `limiter` and `admission` at each scrape.
  Metrics(const Config& config, const Budget& budget, const CallLimiter& limiter,
          const Admission& admission);
  ~Metrics();

  // Serves /metrics until destruction, and returns the port. Call it only if --metrics-listen was
  // given, because nothing is counted otherwise.
  absl::StatusOr<int> Listen(const wire::Address& address);

  // These are safe across threads. A pipeline's series start at 0 when it is added.
  void AddPipeline(const std::string& name);
  void Count(const CallRecord& record);
  void CountReload(bool succeeded);

 private:
  class Registry;
  struct Endpoint;

  std::shared_ptr<Registry> registry_;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace reaxis::server
