// What the wire and load benchmarks share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/base/status.h"
#include "core/tensor/buffer.h"
#include "reaxis/io.h"

namespace reaxis::bench {

using Clock = std::chrono::steady_clock;

inline constexpr Index kKiB = 1 << 10;
inline constexpr Index kMiB = 1 << 20;

inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <typename Work>
double Seconds(Work work) {
  const Clock::time_point start = Clock::now();
  work();
  return SecondsSince(start);
}

// The least sample that `fraction` of them do not pass.
inline double Percentile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  return samples.at(std::lround(std::ceil(fraction * static_cast<double>(samples.size()))) - 1);
}

inline double Median(const std::vector<double>& samples) { return Percentile(samples, 0.5); }

inline void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::_Exit(EXIT_FAILURE);
}

inline Buffer TouchedBuffer(Index size) {
  Buffer buffer = AllocateBuffer(size).value();
  std::memset(buffer.data(), 0, size);
  return buffer;
}

// A float32 matrix, as square as a power of two of rows allows. Each element has the bits of its
// own index, counted from the bits of 1.0, so a result can be checked without a copy of it.
class Matrix {
 public:
  explicit Matrix(Index size) : buffer_(TouchedBuffer(size)) {
    while (4 * rows_ * rows_ <= size / 4) rows_ *= 2;
    columns_ = size / 4 / rows_;
    auto* elements = reinterpret_cast<std::uint32_t*>(buffer_.data());
    for (Index i = 0; i < size / 4; ++i) elements[i] = kFirst + i;
  }

  std::span<const std::byte> bytes() const { return buffer_.bytes; }
  Input input() const { return Input::FromBytes({DType::kFloat32, {rows_, columns_}}, bytes()); }

  // Whether `part` is what the transpose holds at `offset`. Both must be of whole elements.
  bool IsTransposeAt(Index offset, std::span<const std::byte> part) const {
    const auto* next = reinterpret_cast<const std::uint32_t*>(part.data());
    std::uint32_t difference = 0;
    for (Index at = offset / 4, end = at + std::ssize(part) / 4; at < end;) {
      const Index run = std::min(end - at, rows_ - at % rows_);
      std::uint32_t wanted = kFirst + at % rows_ * columns_ + at / rows_;
      for (Index i = 0; i < run; ++i, wanted += columns_) difference |= *next++ ^ wanted;
      at += run;
    }
    return difference == 0;
  }

 private:
  static constexpr std::uint32_t kFirst = 0x3f800000;

  Buffer buffer_;
  Index rows_ = 1;
  Index columns_ = 0;
};

}  // namespace reaxis::bench
