#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <exception>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "reaxis/version.h"
#include "server/sockets.h"

namespace reaxis::server {

class Metrics::Registry final : public prometheus::Collectable {
 public:
  Registry(const Config& config, const Budget& budget, const CallLimiter& limiter,
           const Admission& admission)
      : limiter_(limiter), admission_(admission) {
    Gauge("reaxis_memory_limit_bytes", "Memory that calls may reserve.").Set(budget.plans);
    Gauge("reaxis_spill_limit_bytes", "Spill that calls may reserve.").Set(config.spill_limit);
    Gauge("reaxis_calls_limit", "Calls that may be open at once.").Set(budget.calls);
    Gauge("reaxis_build_info", "Always 1.", {{"version", std::string(Version())}}).Set(1);
    // Prometheus works out a rate from the changes between samples, so it would miss the first call
    // of a series that did not start at 0.
    const auto start = [this](wire::Method method) {
      for (int code = 0; code < kCodes; ++code) Calls(method, static_cast<absl::StatusCode>(code));
    };
    std::ranges::for_each(wire::kMethods, start);
    if (config.kserve_listen) std::ranges::for_each(wire::kKserveMethods, start);
  }

  void AddPipeline(const std::string& name) {
    for (int code = 0; code < kCodes; ++code) Calls(name, static_cast<absl::StatusCode>(code));
    pipeline_seconds_.Add({{"pipeline", name}}, seconds_);
  }

  void CountReload(bool succeeded) { (succeeded ? reloads_ok_ : reloads_failed_).Increment(); }

  void Count(const CallRecord& record) {
    Calls(record.method, record.status.code()).Increment();
    received_.Increment(record.received_bytes);
    sent_.Increment(record.sent_bytes);
    using enum wire::Method;
    if (record.method != kTransform && record.method != kTransformStream &&
        record.method != kApply && record.method != kModelInfer) {
      return;
    }
    using Seconds = std::chrono::duration<double>;
    queue_.Observe(Seconds(record.times.queue).count());
    upload_.Observe(Seconds(record.times.upload).count());
    compute_.Observe(Seconds(record.times.compute).count());
    send_.Observe(Seconds(record.times.send).count());
    if (record.pipeline.empty()) return;
    Calls(record.pipeline, record.status.code()).Increment();
    const auto& [queue, upload, compute, send] = record.times;
    pipeline_seconds_.Add({{"pipeline", record.pipeline}}, seconds_)
        .Observe(Seconds(queue + upload + compute + send).count());
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    const Admission::Load load = admission_.load();
    memory_.Set(load.reserved.memory);
    resident_.Set(load.resident);
    spill_.Set(load.reserved.spill);
    queued_.Set(load.queued);
    open_.Set(limiter_.calls());
    return families_.Collect();
  }

 private:
  prometheus::Family<prometheus::Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(families_);
  }

  prometheus::Gauge& Gauge(const char* name, const char* help,
                           const prometheus::Labels& labels = {}) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(families_).Add(labels);
  }

  prometheus::Family<prometheus::Histogram>& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(families_);
  }

  prometheus::Histogram& Histogram(const char* name, const char* help) {
    return Histograms(name, help).Add({}, seconds_);
  }

  prometheus::Counter& Calls(const std::string& pipeline, absl::StatusCode code) {
    return pipeline_calls_.Add({{"pipeline", pipeline}, {"code", absl::StatusCodeToString(code)}});
  }

  prometheus::Counter& Calls(wire::Method method, absl::StatusCode code) {
    return calls_.Add({{"method", std::string(wire::MethodName(method))},
                       {"code", absl::StatusCodeToString(code)}});
  }

  static constexpr int kCodes = static_cast<int>(absl::StatusCode::kUnauthenticated) + 1;

  const prometheus::Histogram::BucketBoundaries seconds_ = {
      0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300};
  const CallLimiter& limiter_;
  const Admission& admission_;
  prometheus::Registry families_;
  prometheus::Family<prometheus::Counter>& calls_ = Counters("reaxis_calls_total", "Ended calls.");
  prometheus::Counter& received_ =
      Counters("reaxis_received_bytes_total", "Message bytes read by ended calls.").Add({});
  prometheus::Counter& sent_ =
      Counters("reaxis_sent_bytes_total", "Message bytes written by ended calls.").Add({});
  prometheus::Histogram& queue_ = Histogram("reaxis_queue_seconds", "Waiting for admission.");
  prometheus::Histogram& upload_ = Histogram("reaxis_upload_seconds", "Receiving inputs.");
  prometheus::Histogram& compute_ = Histogram("reaxis_compute_seconds", "Planning and computing.");
  prometheus::Histogram& send_ = Histogram("reaxis_send_seconds", "Sending results.");
  prometheus::Family<prometheus::Counter>& pipeline_calls_ =
      Counters("reaxis_pipeline_calls_total", "Ended calls that ran a pipeline.");
  prometheus::Family<prometheus::Histogram>& pipeline_seconds_ =
      Histograms("reaxis_pipeline_seconds", "The whole time of a call that ran a pipeline.");
  prometheus::Family<prometheus::Counter>& reloads_ =
      Counters("reaxis_reloads_total", "Reloads of the pipelines.");
  prometheus::Counter& reloads_ok_ = reloads_.Add({{"result", "ok"}});
  prometheus::Counter& reloads_failed_ = reloads_.Add({{"result", "failed"}});
  prometheus::Gauge& resident_ =
      Gauge("reaxis_resident_bytes", "Memory that resident tensors hold.");
  prometheus::Gauge& memory_ = Gauge("reaxis_memory_reserved_bytes", "Memory that calls hold.");
  prometheus::Gauge& spill_ = Gauge("reaxis_spill_reserved_bytes", "Spill that calls hold.");
  prometheus::Gauge& open_ = Gauge("reaxis_calls_open", "Calls open, queued ones included.");
  prometheus::Gauge& queued_ = Gauge("reaxis_calls_queued", "Calls waiting for memory or spill.");
};

struct Metrics::Endpoint : prometheus::Exposer {
  using Exposer::Exposer;
};

Metrics::Metrics(const Config& config, const Budget& budget, const CallLimiter& limiter,
                 const Admission& admission)
    : registry_(config.metrics_listen
                    ? std::make_shared<Registry>(config, budget, limiter, admission)
                    : nullptr) {}

Metrics::~Metrics() {
  if (endpoint_ == nullptr) return;
  // The HTTP server takes up to 2 s to stop. So it is emptied and left to end with the process, and
  // the static pointer keeps a leak checker from reporting it.
  endpoint_->RemoveCollectable(registry_);
  [[maybe_unused]] static Endpoint* volatile left = nullptr;
  left = endpoint_.release();
}

absl::StatusOr<int> Metrics::Listen(const wire::Address& address) {
  REAXIS_RETURN_IF_ERROR(CheckFree(address));
  try {
    // By default two idle connections would hold both of its threads for half a minute.
    endpoint_ = std::make_unique<Endpoint>(std::vector<std::string>{
        "listening_ports", ToText(address), "num_threads", "4", "request_timeout_ms", "2000"});
  } catch (const std::exception& error) {
    return absl::InternalError(Cat("cannot listen on ", address, ": ", error.what()));
  }
  endpoint_->RegisterCollectable(registry_);
  return endpoint_->GetListeningPorts().at(0);
}

void Metrics::AddPipeline(const std::string& name) {
  if (registry_ != nullptr) registry_->AddPipeline(name);
}

void Metrics::CountReload(bool succeeded) {
  if (registry_ != nullptr) registry_->CountReload(succeeded);
}

void Metrics::Count(const CallRecord& record) {
  if (registry_ != nullptr) registry_->Count(record);
}

}  // namespace reaxis::server
