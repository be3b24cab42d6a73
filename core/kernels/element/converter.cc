#include "core/kernels/element/converter.h"

#include <algorithm>
#include <cstring>

#include "core/tensor/dtype.h"

namespace reaxis {

Converter::Converter(DType from, DType to, ElementOp op) : from_width_(ElementSize(from)) {
  const bool changes = op == ElementOp::kSwapBytes ? from_width_ > 1 : from != to;
  if (changes) calls_ = FindConversion(op, from, to);
}

void Converter::operator()(const std::byte* from, std::byte* to, Index count) const {
  if (calls_.empty()) return static_cast<void>(std::memcpy(to, from, count * from_width_));
  if (calls_.size() == 1) return calls_[0].kernel(&from, to, count * calls_[0].numbers);
  // Small enough to stay in L1 between the calls.
  constexpr Index kChunk = 512;
  alignas(64) std::byte between[2][kChunk * kLargestElement];
  for (Index done = 0; done < count; done += kChunk) {
    const std::byte* input = from + done * from_width_;
    for (std::size_t place = 0; place < calls_.size(); ++place) {
      const KernelCall& call = calls_[place];
      std::byte* output =
          place + 1 < calls_.size() ? between[place % 2] : to + done * call.result_width;
      call.kernel(&input, output, std::min(kChunk, count - done) * call.numbers);
      input = output;
    }
  }
}

}  // namespace reaxis
