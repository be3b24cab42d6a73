// Two loops serve every arithmetic. With many queries, each lane has a query of its own and a word
// of the corpus is broadcast to all. With few, the lanes run along one pair and are summed last.
#include "core/kernels/pairs/products.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/tensor/buffer.h"
#include "core/tensor/shape.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/pairs/products.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/pairs/arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace pairs {
namespace {

using PlainWords = WordsOf<std::int32_t>;

constexpr Index kWordBytes = 4;
// How far past the next vectors the corpus is prefetched.
constexpr Index kPrefetchDistance = 4096;

// The room for the words of one vector, the zeros after them, and its offset.
template <typename A>
Index RoomForWords(Index bytes) {
  return RoundUp(bytes * A::kGrowth, kCacheLine) + 2 * kCacheLine;
}

// Writes the words of one vector, and then a register of zeros.
template <typename A, bool kIsQuery>
HWY_INLINE void MakeWords(const std::byte* vector, Index bytes, std::byte* words) {
  constexpr Index kChunk = kVectorBytes / A::kGrowth;
  std::byte padded[kChunk];
  if (HWY_UNLIKELY(bytes < kChunk)) {
    std::memset(padded, 0, kChunk);
    vector = static_cast<std::byte*>(std::memcpy(padded, vector, bytes));
  }
  const Index last = std::max<Index>(bytes - kChunk, 0);
  for (Index at = 0; at < last; at += kChunk) {
    StoreBytes(kIsQuery ? A::QueryWord(vector + at) : A::Word(vector + at),
               words + at * A::kGrowth);
  }
  StoreBytes(kIsQuery ? A::QueryWord(vector + last) : A::Word(vector + last),
             words + last * A::kGrowth);
  StoreBytes(hn::Zero(Bytes()), words + bytes * A::kGrowth);
}

// The words of kRows vectors of the corpus. Past its end, the last vector is repeated.
template <typename A, Index kRows>
struct CorpusRows {
  HWY_INLINE CorpusRows(const ProductCall& call, Index first, Index step_bytes) {
    const Vectors& corpus = call.corpus;
    const bool stays = A::kIsStoredForm && call.bytes % step_bytes == 0;
#pragma GCC unroll 8
    for (Index row = 0; row < kRows; ++row) {
      words[row] = corpus.data + std::min(first + row, corpus.count - 1) * corpus.stride;
    }
    upcoming =
        reinterpret_cast<std::uintptr_t>(words[0]) + kRows * corpus.stride + kPrefetchDistance;
    if (stays) return;
    const Index room = RoomForWords<A>(call.bytes);
#pragma GCC unroll 8
    for (Index row = 0; row < kRows; ++row) {
      MakeWords<A, false>(words[row], call.bytes, call.scratch + row * room);
      words[row] = call.scratch + row * room;
    }
  }

  // Asks for as much of the later vectors as a step of `kStepBytes` at `at` uses of these.
  template <Index kStepBytes>
  HWY_INLINE void Prefetch(Index at) const {
#pragma GCC unroll 4
    for (Index line = 0; line < kRows * kStepBytes / A::kGrowth; line += kCacheLine) {
      const std::uintptr_t address = upcoming + at * (kRows / A::kGrowth) + line;
      __builtin_prefetch(std::bit_cast<const void*>(address));
    }
  }

  const std::byte* words[kRows];
  std::uintptr_t upcoming;
};

// The queries are packed in panels: a row of offsets, and then a row for each word.
template <typename A>
struct AcrossQueries {
  using V = typename A::V;

  // With two registers of queries, these sums leave a few registers for the operands.
  static constexpr Index kRows = kLanes == 16 || !HWY_ARCH_X86 ? 8 : 6;
  static constexpr Index kPanel = 2 * kLanes;
  static_assert(ProductKernel::kQueryMultiple % kPanel == 0);
  static_assert(ProductKernel::kCorpusMultiple % kRows == 0);

  static Index WordBytes(Index bytes) { return RoundUp(bytes * A::kGrowth, kWordBytes); }

  static void Pack(const Vectors& queries, Index bytes, std::byte* scratch, std::byte* packed) {
    const Index each = kWordBytes + WordBytes(bytes);
    std::memset(packed, 0, RoundUp(queries.count, kPanel) * each);
    for (Index query = 0; query < queries.count; ++query) {
      const std::byte* vector = queries.data + query * queries.stride;
      WriteNumber(scratch, 0, A::Offset(vector, bytes));
      MakeWords<A, true>(vector, bytes, scratch + kWordBytes);
      std::byte* lane = packed + (query - query % kPanel) * each + query % kPanel * kWordBytes;
      for (Index at = 0; at < each; at += kWordBytes) {
        std::memcpy(lane + at * kPanel, scratch + at, kWordBytes);
      }
    }
  }

  // Writes whole registers, row after row, and so may spoil what follows each row.
  template <Index kRegisters>
  static HWY_INLINE void ScorePanel(const CorpusRows<A, kRows>& rows, const std::byte* panel,
                                    Index word_bytes, std::byte* scores, Index score_stride) {
    constexpr Index kSums = kRows * kRegisters;
    constexpr bool kHasRuns = A::kRun < kLongestProductVector;
    V totals[kSums];
    const std::byte* const words = panel + kPanel * kWordBytes;
    Index at = 0;
    do {
      const bool is_first = !kHasRuns || at == 0;
      const Index end = kHasRuns ? std::min(at + A::kRun * kWordBytes, word_bytes) : word_bytes;
      V sums[kSums];
#pragma GCC unroll 16
      for (Index i = 0; i < kSums; ++i) sums[i] = A::Load(panel + i % kRegisters * kVectorBytes);
      do {
        rows.template Prefetch<kWordBytes>(at);
        V queries[kRegisters];
#pragma GCC unroll 2
        for (Index i = 0; i < kRegisters; ++i) {
          queries[i] = A::Load(words + at * kPanel + i * kVectorBytes);
        }
#pragma GCC unroll 8
        for (Index row = 0; row < kRows; ++row) {
          const V word =
              hn::Set(typename A::Tag(), ReadNumber<typename A::Score>(rows.words[row] + at, 0));
#pragma GCC unroll 2
          for (Index i = 0; i < kRegisters; ++i) {
            sums[row * kRegisters + i] = A::Add(sums[row * kRegisters + i], queries[i], word);
          }
        }
        at += kWordBytes;
      } while (at < end);
#pragma GCC unroll 16
      for (Index i = 0; i < kSums; ++i) {
        totals[i] = is_first ? A::Widen(sums[i]) : hn::Add(totals[i], A::Widen(sums[i]));
      }
    } while (kHasRuns && at < word_bytes);
#pragma GCC unroll 16
    for (Index i = 0; i < kSums; ++i) {
      StoreBytes(totals[i], scores + i / kRegisters * score_stride + i % kRegisters * kVectorBytes);
    }
  }

  static void Score(const ProductCall& given) {
    const ProductCall call = given;
    const Index word_bytes = WordBytes(call.bytes);
    const Index score_stride = call.queries * kWordBytes;
    for (Index first = 0; first < call.corpus.count; first += kRows) {
      const CorpusRows<A, kRows> rows(call, first, kWordBytes);
      // The last panel goes first, for the others mend what it spoils.
      for (Index query = (call.queries - 1) / kPanel * kPanel; query >= 0; query -= kPanel) {
        const std::byte* panel = call.packed + query * (kWordBytes + word_bytes);
        std::byte* scores = call.scores + first * score_stride + query * kWordBytes;
        if (call.queries - query > kLanes) {
          ScorePanel<2>(rows, panel, word_bytes, scores, score_stride);
        } else {
          ScorePanel<1>(rows, panel, word_bytes, scores, score_stride);
        }
      }
    }
  }

  static ProductKernel Kernel(Index bytes) { return {RoomForWords<A>(bytes), &Pack, &Score}; }
};

// Each query is packed as a cache line with its offset, and then its words.
template <typename A>
struct AlongVectors {
  using V = typename A::V;

  // Enough sums to hide the latency of one.
  static constexpr Index kRows = 4;

  static void Pack(const Vectors& queries, Index bytes, std::byte*, std::byte* packed) {
    for (Index query = 0; query < queries.count; ++query, packed += RoomForWords<A>(bytes)) {
      const std::byte* vector = queries.data + query * queries.stride;
      WriteNumber(packed, 0, A::Offset(vector, bytes));
      MakeWords<A, true>(vector, bytes, packed + kCacheLine);
    }
  }

  static void Score(const ProductCall& given) {
    const ProductCall call = given;
    const Index room = RoomForWords<A>(call.bytes);
    for (Index first = 0; first < call.corpus.count; first += kRows) {
      const CorpusRows<A, kRows> rows(call, first, kVectorBytes);
      for (Index query = 0; query < call.queries; ++query) {
        const std::byte* packed = call.packed + query * room;
        V sums[kRows] = {A::Zero(), A::Zero(), A::Zero(), A::Zero()};
        for (Index at = 0; at < call.bytes * A::kGrowth; at += kVectorBytes) {
          rows.template Prefetch<kVectorBytes>(at);
          const V words = A::Load(packed + kCacheLine + at);
#pragma GCC unroll 4
          for (Index row = 0; row < kRows; ++row) {
            sums[row] = A::Add(sums[row], words, A::Load(rows.words[row] + at));
          }
        }
        const auto offset = ReadNumber<typename A::Score>(packed, 0);
#pragma GCC unroll 4
        for (Index row = 0; row < kRows; ++row) {
          WriteNumber(call.scores, (first + row) * call.queries + query,
                      offset + A::Total(sums[row]));
        }
      }
    }
  }

  static ProductKernel Kernel(Index bytes) { return {RoomForWords<A>(bytes), &Pack, &Score}; }
};

// Counts bits for very few queries, which are packed as for AlongVectors. Binary vectors are mostly
// too short to fill a register. kBytes is their size, or 0 for any.
template <Index kBytes>
void CountPairByPair(const ProductCall& given) {
  const ProductCall call = given;
  const Index bytes = kBytes > 0 ? kBytes : call.bytes;
  for (Index query = 0; query < call.queries; ++query) {
    const std::byte* words = call.packed + query * RoomForWords<PlainWords>(bytes) + kCacheLine;
    for (Index row = 0; row < call.corpus.count; ++row) {
      const std::byte* vector = call.corpus.data + row * call.corpus.stride;
      const auto upcoming = reinterpret_cast<std::uintptr_t>(vector) + kPrefetchDistance;
      std::int32_t count = 0;
#pragma GCC unroll 16
      for (Index word = 0; word < bytes / 8; ++word) {
        if (word % 8 == 0) __builtin_prefetch(std::bit_cast<const void*>(upcoming + 8 * word));
        count += std::popcount(ReadNumber<std::uint64_t>(words, word) ^
                               ReadNumber<std::uint64_t>(vector, word));
      }
      for (Index at = bytes / 8 * 8; at < bytes; ++at) {
        count += std::popcount(std::to_integer<unsigned>(words[at] ^ vector[at]));
      }
      WriteNumber(call.scores, row * call.queries + query, count);
    }
  }
}

ProductKernel FewBitsKernel(Index bytes) {
  ProductKernel kernel{RoomForWords<PlainWords>(bytes), &AlongVectors<PlainWords>::Pack,
                       &CountPairByPair<0>};
  // For short codes, a loop of unknown length would take as long as the counting.
  if (bytes == 8) kernel.score = &CountPairByPair<8>;
  if (bytes == 16) kernel.score = &CountPairByPair<16>;
  if (bytes == 32) kernel.score = &CountPairByPair<32>;
  if (bytes == 48) kernel.score = &CountPairByPair<48>;
  if (bytes == 64) kernel.score = &CountPairByPair<64>;
  return kernel;
}

template <typename A>
ProductKernel DotKernel(const ProductRequest& request) {
  // In cycles for one vector of the corpus, roughly. Summing the lanes of a register takes ten.
  const Index words = request.bytes * A::kGrowth / kWordBytes;
  const Index along = std::min(request.queries, kLanes) * (words / kLanes + 10);
  const Index across = words * 2 / 3;
  return along < across ? AlongVectors<A>::Kernel(request.bytes)
                        : AcrossQueries<A>::Kernel(request.bytes);
}

template <typename Byte>
ProductKernel ByteKernel(const ProductRequest& request) {
#if HWY_TARGET == HWY_AVX3
  if (ByteDot<Byte>::IsSupported()) return DotKernel<ByteDot<Byte>>(request);
#endif
  return DotKernel<WidenedDot<Byte>>(request);
}

ProductKernel BitsKernel(const ProductRequest& request) {
  if (request.queries <= 3) return FewBitsKernel(request.bytes);
#if HWY_TARGET == HWY_AVX3
  if (BitsByInstruction::IsSupported()) {
    return AcrossQueries<BitsByInstruction>::Kernel(request.bytes);
  }
#endif
  return AcrossQueries<BitsByTable>::Kernel(request.bytes);
}

}  // namespace
}  // namespace pairs

ProductKernel FindProductKernel(const ProductRequest& request) {
  if (request.product == Product::kInt8) return pairs::ByteKernel<std::int8_t>(request);
  if (request.product == Product::kUint8) return pairs::ByteKernel<std::uint8_t>(request);
  if (request.product == Product::kDifferingBits) return pairs::BitsKernel(request);
  return pairs::DotKernel<pairs::Float32Dot>(request);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(FindProductKernel);

Index ProductKernel::PackedBytes(Index queries) const {
  return RoundUp(queries, kQueryMultiple) * packed_vector_bytes;
}

Index ProductKernel::ScratchBytes() const {
  constexpr Index kMostRows = 8;
  return kMostRows * packed_vector_bytes;
}

Index ProductKernel::ScoreBytes(Index queries, Index corpus) {
  return (RoundUp(corpus, kCorpusMultiple) * queries + kQueryMultiple) * Index{sizeof(float)};
}

ProductKernel FindProductKernel(const ProductRequest& request) {
  return HWY_DYNAMIC_DISPATCH(FindProductKernel)(request);
}

}  // namespace reaxis
#endif
