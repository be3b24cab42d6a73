// The ways to multiply two vectors. Each turns their bytes into words, and adds what a word of a
// query and a word of the corpus give to a sum:
//
//   kGrowth          the bytes of words that one byte becomes
//   Word             turns a chunk of the corpus into words, and QueryWord one of a query
//   kIsStoredForm    whether that changes nothing, so that the corpus needs no copy
//   Add              one step; words of zero on both sides add nothing
//   kRun, Widen      after at most kRun steps, Widen makes a score of the sum
//   Offset           what a query's scores lack in the end
#if defined(REAXIS_KERNELS_PAIRS_ARITHMETIC_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_PAIRS_ARITHMETIC_INL_H_
#undef REAXIS_KERNELS_PAIRS_ARITHMETIC_INL_H_
#else
#define REAXIS_KERNELS_PAIRS_ARITHMETIC_INL_H_
#endif

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/kernels/pairs/products.h"
#include "core/tensor/numbers.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE::pairs {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::ScalableTag<std::uint8_t>;
using ByteVector = hn::Vec<Bytes>;

inline constexpr Index kVectorBytes = hn::MaxLanes(Bytes());
inline constexpr Index kLanes = kVectorBytes / 4;

template <typename D>
HWY_INLINE hn::Vec<D> LoadAs(D d, const std::byte* at) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(at)));
}

template <typename V>
HWY_INLINE void StoreBytes(V v, std::byte* at) {
  hn::StoreU(hn::BitCast(Bytes(), v), Bytes(), reinterpret_cast<std::uint8_t*>(at));
}

// Makes the sum here and now. GCC would put off all the additions of a step until its end, and keep
// their terms in more registers than there are.
template <typename V>
HWY_INLINE V Settled(V sum) {
#if HWY_ARCH_X86
  asm volatile("" : "+v"(sum.raw));
#endif
  return sum;
}

// What most have in common.
template <typename T>
struct WordsOf {
  using Score = T;
  using Tag = hn::ScalableTag<T>;
  using V = hn::Vec<Tag>;

  static constexpr Index kGrowth = 1;
  static constexpr bool kIsStoredForm = true;
  static constexpr Index kRun = kLongestProductVector;

  static HWY_INLINE ByteVector Word(const std::byte* at) { return LoadAs(Bytes(), at); }
  static HWY_INLINE ByteVector QueryWord(const std::byte* at) { return Word(at); }
  static HWY_INLINE V Zero() { return hn::Zero(Tag()); }
  static HWY_INLINE V Load(const std::byte* at) { return LoadAs(Tag(), at); }
  static HWY_INLINE V Widen(V sum) { return sum; }
  static HWY_INLINE T Total(V sum) { return hn::GetLane(hn::SumOfLanes(Tag(), sum)); }
  static T Offset(const std::byte*, Index) { return 0; }
};

struct Float32Dot : WordsOf<float> {
  static HWY_INLINE V Add(V sum, V query, V corpus) { return hn::MulAdd(query, corpus, sum); }
};

// A word is two 16-bit integers.
template <typename Byte>
struct WidenedDot : WordsOf<std::int32_t> {
  using Halves = hn::ScalableTag<std::int16_t>;

  static constexpr Index kGrowth = 2;
  static constexpr bool kIsStoredForm = false;

  static HWY_INLINE ByteVector Word(const std::byte* at) {
    return hn::BitCast(Bytes(), hn::PromoteTo(Halves(), LoadAs(hn::Rebind<Byte, Halves>(), at)));
  }
  static HWY_INLINE ByteVector QueryWord(const std::byte* at) { return Word(at); }
  static HWY_INLINE V Add(V sum, V query, V corpus) {
    V second = Zero();
    const V first = hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(Halves(), query),
                                                  hn::BitCast(Halves(), corpus), Zero(), second);
    return Settled(hn::Add(sum, hn::RearrangeToOddPlusEven(first, second)));
  }
};

// Each byte of a word holds four bits, which a table counts, and each byte of a sum is a count.
struct BitsByTable : WordsOf<std::int32_t> {
  using Halves = hn::ScalableTag<std::uint16_t>;

  static constexpr Index kGrowth = 2;
  static constexpr bool kIsStoredForm = false;
  static constexpr Index kRun = 255 / 4;

  static HWY_INLINE ByteVector Word(const std::byte* at) {
    const auto wide = hn::PromoteTo(Halves(), LoadAs(hn::Rebind<std::uint8_t, Halves>(), at));
    return hn::BitCast(Bytes(),
                       hn::And(hn::Or(wide, hn::ShiftLeft<4>(wide)), hn::Set(Halves(), 0x0f0f)));
  }
  static HWY_INLINE ByteVector QueryWord(const std::byte* at) { return Word(at); }
  static HWY_INLINE V Add(V sum, V query, V corpus) {
    alignas(16) static constexpr std::uint8_t kCounts[] = {0, 1, 1, 2, 1, 2, 2, 3,
                                                           1, 2, 2, 3, 2, 3, 3, 4};
    const ByteVector counts = hn::TableLookupBytes(hn::LoadDup128(Bytes(), kCounts),
                                                   hn::BitCast(Bytes(), hn::Xor(query, corpus)));
    return Settled(hn::Add(sum, hn::BitCast(Tag(), counts)));
  }
  static HWY_INLINE V Widen(V sum) {
    const V even = hn::Set(Tag(), 0x00ff00ff);
    const V pairs = hn::Add(hn::And(sum, even), hn::And(hn::ShiftRight<8>(sum), even));
    return hn::And(hn::Add(pairs, hn::ShiftRight<16>(pairs)), hn::Set(Tag(), 0xffff));
  }
};

#if HWY_TARGET == HWY_AVX3
// The two instructions below make these products two to four times as fast. Highway 1.0 has no name
// for one, and a target that has them would be one more copy of every kernel.

// The instruction takes one signed and one unsigned byte, so the corpus is shifted by 128.
template <typename Byte>
struct ByteDot : WordsOf<std::int32_t> {
  static constexpr bool kIsSigned = std::is_signed_v<Byte>;
  static constexpr bool kIsStoredForm = false;

  static bool IsSupported() { return __builtin_cpu_supports("avx512vnni"); }
  static HWY_INLINE ByteVector Word(const std::byte* at) {
    return hn::Xor(QueryWord(at), hn::Set(Bytes(), 0x80));
  }
  static HWY_INLINE V Add(V sum, V query, V corpus) {
    asm("vpdpbusd %2, %1, %0"
        : "+v"(sum.raw)
        : "v"(kIsSigned ? corpus.raw : query.raw), "v"(kIsSigned ? query.raw : corpus.raw));
    return sum;
  }
  static Score Offset(const std::byte* query, Index bytes) {
    Score sum = 0;
    for (Index i = 0; i < bytes; ++i) sum += ReadNumber<Byte>(query, i);
    return sum * (kIsSigned ? -128 : 128);
  }
};

struct BitsByInstruction : WordsOf<std::int32_t> {
  static bool IsSupported() { return __builtin_cpu_supports("avx512vpopcntdq"); }
  static HWY_INLINE V Add(V sum, V query, V corpus) {
    V bits = hn::Xor(query, corpus);
    asm("vpopcntd %0, %0" : "+v"(bits.raw));
    return Settled(hn::Add(sum, bits));
  }
};
#endif

}  // namespace reaxis::HWY_NAMESPACE::pairs
HWY_AFTER_NAMESPACE();

#endif
