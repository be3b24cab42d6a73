#include "core/kernels/copy/shuffles.h"

#include <array>
#include <bit>
#include <mutex>
#include <utility>
#include <vector>

namespace reaxis {
namespace {

std::vector<std::uint8_t> MakeTable(Index streams, Index width, bool interleave) {
  std::vector<std::uint8_t> table(streams * streams * kBlockBytes, 0x80);
  for (Index packed = 0; packed < streams * kBlockBytes; ++packed) {
    const Index element = packed / width;
    Index from = packed;
    Index to = element % streams * kBlockBytes + element / streams * width + packed % width;
    if (interleave) std::swap(from, to);
    const Index block = to / kBlockBytes * streams + from / kBlockBytes;
    table[block * kBlockBytes + to % kBlockBytes] = from % kBlockBytes;
  }
  return table;
}

}  // namespace

const std::uint8_t* ShuffleTable(Index streams, Index width, bool interleave) {
  struct Entry {
    std::once_flag made;
    std::vector<std::uint8_t> table;
  };
  // Never destroyed, since a worker may still be copying when the process exits.
  static auto& entries = *new std::array<std::array<std::array<Entry, 2>, 4>, kBlockBytes>;
  Entry& entry = entries[streams][std::countr_zero(static_cast<unsigned>(width))][interleave];
  std::call_once(entry.made, [&] { entry.table = MakeTable(streams, width, interleave); });
  return entry.table.data();
}

}  // namespace reaxis
