#include "reaxis/transformer.h"

#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis {

absl::StatusOr<std::vector<Tensor>> Transformer::Apply(std::string_view chain,
                                                       std::span<const Input> inputs) {
  MemorySink sink;
  REAXIS_RETURN_IF_ERROR(Run(chain, inputs, sink, {}));
  return sink.tensors();
}

}  // namespace reaxis
