// Puts an accumulator, a finisher and a loader together into a Reducer.
#if defined(REAXIS_KERNELS_FOLD_ASSEMBLY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_ASSEMBLY_INL_H_
#undef REAXIS_KERNELS_FOLD_ASSEMBLY_INL_H_
#else
#define REAXIS_KERNELS_FOLD_ASSEMBLY_INL_H_
#endif

#include <algorithm>
#include <type_traits>

#include "core/kernels/fold/fold_loops-inl.h"
#include "core/kernels/fold/reducer.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

// Everything but the kernel that reads elements.
template <typename A, typename Finisher>
Reducer Assemble(DType input) {
  using Wide = WideOf<A>;
  Reducer reducer{.input = input,
                  .output = Finisher::kOutput,
                  .fields = std::max(kFields<A>, kFields<Wide>),
                  .lane_fields = kFields<A>,
                  .lane_width = sizeof(hn::TFromD<typename A::Tag>),
                  .start = &Start<A>,
                  .merge_lanes = &Merge < A,
                  requires {&A::MergeLane;
}
>, .merge_blocks = &Merge<Wide, false>, .finish = &Finish<Wide, Finisher>
};  // namespace reaxis::folding::HWY_NAMESPACE
if constexpr (kIsNarrow<typename A::Tag>) reducer.widen = &Widen<A>;
return reducer;
}

// The dtypes for which an accumulator has kernels. Any other is first cast to that of Main.
template <typename Main, typename... Others>
struct Reading {
  static constexpr DType kMainDType = Main::kDType;

  template <typename A, typename Finisher, bool kCompares = false>
  static Reducer For(DType dtype) {
    Reducer reducer = Assemble<A, Finisher>(Main::kDType);
    reducer.update = &UpdateLoop<A, Main, kCompares>::Run;
    reducer.lanes_together = UpdateLoop<A, Main, kCompares>::kTogether * kLanesOf<typename A::Tag>;
    const bool has_kernel = (... || (dtype == Others::kDType &&
                                     (reducer.update = &UpdateLoop<A, Others, kCompares>::Run)));
    if (has_kernel) reducer.input = dtype;
    // Wider elements are slow enough to read that the separate kernels keep up.
    if constexpr (std::is_same_v<Main, FromFloat32> && !kCompares && !kIsMasked<A>) {
      if (reducer.input == Main::kDType) reducer.fold_whole = &FoldWhole<A, Finisher, Main>;
    }
    return reducer;
  }

  // Under a mask, only the dtypes that can hold NaN have kernels of their own.
  template <typename A, typename Finisher>
  static Reducer Make(const ReducerRequest& request) {
    using Masking = std::conditional_t<std::is_same_v<Main, FromFloat32>, Reading, Reading<Main>>;
    return request.masked ? Masking::template For<Masked<A>, Finisher>(request.dtype)
                          : For<A, Finisher>(request.dtype);
  }
};

using ReadingNarrowFloats = Reading<FromFloat32, FromFloat16, FromBfloat16>;

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
