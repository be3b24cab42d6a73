// The reducers that count, and those that add or multiply integers exactly.
#include <optional>

#include "core/kernels/fold/families.h"
#include "core/tensor/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/integers.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/assembly-inl.h"
#include "core/kernels/fold/integers-inl.h"
#include "core/kernels/fold/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {
namespace {

using enum ReduceOp;

template <typename D, typename Term = Element>
using Sum = SumOf<Plain<D>, Term>;

using Small = Reading<FromUint8, FromInt8, FromUint16, FromInt16>;

template <typename Finisher>
Reducer Counting(const ReducerRequest& request) {
  const DType dtype = request.dtype;
  if (!IsFloat(dtype) && !request.masked && ElementSize(dtype) <= 4) {
    // Whether an integer is zero does not depend on its sign, so its size picks the kernel.
    const Index size = ElementSize(dtype);
    Reducer reducer =
        Reading<FromUint8, FromUint16, FromInt32>::For<Sum<NarrowIntegers, Nonzero>, Finisher>(
            size == 1   ? DType::kUint8
            : size == 2 ? DType::kUint16
                        : DType::kInt32);
    reducer.input = dtype;
    return reducer;
  }
  return Holds(DType::kFloat32, dtype)
             ? ReadingNarrowFloats::Make<Sum<NarrowFloats, Nonzero>, Finisher>(request)
             : Reading<FromFloat64>::Make<Sum<Floats, Nonzero>, Finisher>(request);
}

// sum and prod, which wrap around in 64 bits.
Reducer Wrapping(ReduceOp op, const ReducerRequest& request) {
  const bool is_small = op == kSum && !request.masked && ElementSize(request.dtype) <= 2;
  Reducer reducer = is_small ? Small::For<Sum<NarrowIntegers>, TheInteger>(request.dtype)
                    : op == kSum
                        ? Reading<FromInt64, FromInt32>::Make<Sum<Integers>, TheInteger>(request)
                        : Reading<FromInt64>::Make<WrappingProduct, TheInteger>(request);
  if (KindOf(request.dtype) == DTypeKind::kUnsigned) {
    reducer.output = DType::kUint64;
    if (!is_small) reducer.input = DType::kUint64;
  }
  return reducer;
}

template <typename Squares, typename Loaders>
std::optional<Reducer> Squaring(ReduceOp op, DType dtype) {
  if (op == kVar) return Loaders::template For<ExactMoments<Squares>, TheVariance>(dtype);
  if (op == kStd) return Loaders::template For<ExactMoments<Squares>, TheDeviation>(dtype);
  if (op == kL2) return Loaders::template For<SumOf<Squares, Element>, TheRoot>(dtype);
  return std::nullopt;
}

}  // namespace

Reducer MakeCountReducer(const ReducerRequest& request) {
  if (request.op == FoldOp(kAny)) return Counting<AnyCounted>(request);
  if (request.op == FoldOp(kAll)) return Counting<AllCounted>(request);
  return Counting<TheCount>(request);
}

std::optional<Reducer> MakeIntegerReducer(const ReducerRequest& request) {
  const ReduceOp op = std::get<ReduceOp>(request.op);
  const DType dtype = request.dtype;
  if (op == kSum || op == kProd) return Wrapping(op, request);
  if (request.masked) return std::nullopt;
  const bool is_exact = request.group_size < kLargestExactGroup;
  if (dtype == DType::kInt32 && is_exact) {
    if (op == kMean) return Reading<FromInt32>::For<Sum<Integers>, TheMean>(dtype);
    if (op == kL1) return Reading<FromInt32>::For<Sum<Integers, Magnitude>, TheTotal>(dtype);
  }
  if (ElementSize(dtype) > 2) return std::nullopt;
  if (op == kMean) return Small::For<Sum<NarrowIntegers>, TheMean>(dtype);
  if (op == kL1) {
    return KindOf(dtype) == DTypeKind::kSigned
               ? Reading<FromInt8, FromInt16>::For<Sum<NarrowIntegers, Magnitude>, TheTotal>(dtype)
               : Small::For<Sum<NarrowIntegers>, TheTotal>(dtype);
  }
  if (!is_exact) return std::nullopt;
  return ElementSize(dtype) == 1
             ? Squaring<ByteSquares, Reading<FromUint8, FromInt8>>(op, dtype)
             : Squaring<ShortSquares, Reading<FromUint16, FromInt16>>(op, dtype);
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::folding {

HWY_EXPORT(MakeCountReducer);

Reducer CountReducer(const ReducerRequest& request) {
  return HWY_DYNAMIC_DISPATCH(MakeCountReducer)(request);
}

HWY_EXPORT(MakeIntegerReducer);

std::optional<Reducer> IntegerReducer(const ReducerRequest& request) {
  return HWY_DYNAMIC_DISPATCH(MakeIntegerReducer)(request);
}

}  // namespace reaxis::folding
#endif
