// The reducers of min, max, linf and the arg ops.
#include <cstdint>

#include "core/kernels/fold/families.h"
#include "core/tensor/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/extremes.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/assembly-inl.h"
#include "core/kernels/fold/extremes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {
namespace {

using enum ReduceOp;

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

bool FindsPlace(FoldOp op) { return op == FoldOp(kArgmin) || op == FoldOp(kArgmax); }
bool FindsLeast(FoldOp op) { return op == FoldOp(kArgmin) || op == FoldOp(kMin); }

template <typename D, typename Loaders>
Reducer FloatExtreme(const ReducerRequest& request) {
  if (FindsPlace(request.op)) return Loaders::template Make<GreatestPlace<D>, ThePlace>(request);
  return Loaders::template Make<Greatest<D>, TheExtreme<DType::kFloat64>>(request);
}

Reducer OfFloats(const ReducerRequest& request) {
  using Float64 = Reading<FromFloat64>;
  const bool is_divisor = request.op == FoldOp(DivisorOp::kPowerOfTwo);
  Reducer reducer = is_divisor ? Float64::For<Greatest<Floats>, ThePowerOfTwo>(request.dtype)
                    : Holds(DType::kFloat32, request.dtype)
                        ? FloatExtreme<NarrowFloats, ReadingNarrowFloats>(request)
                        : FloatExtreme<Floats, Float64>(request);
  if (is_divisor || request.op == FoldOp(kLinf)) reducer.options.keep = ~kSignBit;
  if (FindsLeast(request.op)) reducer.options.flip = kSignBit;
  return reducer;
}

// For unmasked integers that int32 holds.
Reducer OfNarrowIntegers(FoldOp op, DType dtype) {
  using Small = Reading<FromUint8, FromInt8, FromUint16, FromInt16>;
  using All = Reading<FromUint8, FromInt8, FromUint16, FromInt16, FromInt32>;
  if (op == FoldOp(kLinf)) {
    using Signed = Reading<FromInt8, FromInt16, FromInt32>;
    return KindOf(dtype) == DTypeKind::kSigned
               ? Signed::For<Greatest<NarrowIntegers, MagnitudeLessOne>, TheIntegerMagnitude<1>>(
                     dtype)
               : All::For<Greatest<NarrowIntegers>, TheIntegerMagnitude<0>>(dtype);
  }
  if (!FindsPlace(op)) return All::For<Greatest<NarrowIntegers>, TheExtreme<DType::kInt64>>(dtype);
  if (dtype == DType::kInt32) {
    return Reading<FromInt32>::For<GreatestPlace<NarrowIntegers>, ThePlace>(dtype);
  }
  Reducer reducer = Small::For<PackedPlace, ThePlace>(dtype);
  // In the upper half of a lane, the top bit of a uint16 would count as a sign.
  if (dtype == DType::kUint16) reducer.options.flip = kSignBit;
  return reducer;
}

Reducer OfWideIntegers(const ReducerRequest& request) {
  using Int64 = Reading<FromInt64>;
  Reducer reducer = FindsPlace(request.op)
                        ? Int64::Make<GreatestPlace<Integers>, ThePlace>(request)
                        : Int64::Make<Greatest<Integers>, TheExtreme<DType::kInt64>>(request);
  if (request.dtype == DType::kUint64) {
    // Flipping the top bit puts unsigned values in signed order.
    reducer.options.flip = kSignBit;
    reducer.input = DType::kUint64;
    if (!FindsPlace(request.op)) reducer.output = DType::kUint64;
  }
  return reducer;
}

}  // namespace

Reducer MakeExtremeReducer(const ReducerRequest& request) {
  if (IsFloat(request.dtype)) return OfFloats(request);
  const bool is_narrow = !request.masked && Holds(DType::kInt32, request.dtype);
  // Masked small integers are quicker as float32 than as int64.
  const bool is_small = FindsPlace(request.op) && Holds(DType::kFloat32, request.dtype);
  if (!is_narrow && (is_small || request.op == FoldOp(kLinf))) return OfFloats(request);
  Reducer reducer =
      is_narrow ? OfNarrowIntegers(request.op, request.dtype) : OfWideIntegers(request);
  if (FindsLeast(request.op)) reducer.options.flip = ~reducer.options.flip;
  return reducer;
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::folding {

HWY_EXPORT(MakeExtremeReducer);

Reducer ExtremeReducer(const ReducerRequest& request) {
  return HWY_DYNAMIC_DISPATCH(MakeExtremeReducer)(request);
}

}  // namespace reaxis::folding
#endif
