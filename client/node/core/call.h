// One call from Node. It reads its request on the event loop, computes on a thread of libuv's pool,
// and settles a promise back on the loop. src/core.ts describes the request and the reply.
#pragma once

#include <memory>

#include "client/embedded/runtime.h"
#include "client/node/core/value.h"

namespace reaxis::node {

// Gives the promise. The request, and so each input, is kept alive until that is settled.
Value StartCall(const std::shared_ptr<embedded::Runtime>& runtime, Value request);

}  // namespace reaxis::node
