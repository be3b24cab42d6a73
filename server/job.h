// One authenticated call, as an adapter and the runner pass it between them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "core/plan/plan.h"
#include "server/caller.h"
#include "server/limits/admission.h"
#include "server/limits/call_limiter.h"
#include "wire/request.h"

namespace reaxis::server {

// The bound on a reply that is one message.
struct ReplyLimit {
  Index bytes = 0;
  const char* alternative = "";  // The method that has no such bound.
};

struct Job {
  // The inputs that the caller gave, without the resident tensors that follow them.
  std::span<Input> callers_inputs() {
    return std::span(request.inputs).first(request.inputs.size() - resident_inputs);
  }

  Caller& caller;
  CallLimiter::Slot& slot;

  // The adapter sets these before the job is planned.
  wire::Request request;
  bool only_describes = false;
  std::optional<ReplyLimit> whole_reply;  // Given for a job that goes to RunWhole.
  Index early_spill = 0;                  // What the inputs that have arrived hold of the spill.

  // The runner sets the rest.
  std::size_t resident_inputs = 0;
  std::shared_ptr<const Plan> plan;
  Resources demand;
};

}  // namespace reaxis::server
