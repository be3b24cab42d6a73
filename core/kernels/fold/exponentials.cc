// The reducers of logsumexp.

// An exponential is a long chain of multiplications, and GCC interleaves several only when asked.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "core/kernels/fold/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fold/exponentials.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/fold/assembly-inl.h"
#include "core/kernels/fold/exponentials-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

Reducer MakeLogsumexpReducer(const ReducerRequest& request, bool narrow) {
  return narrow ? ReadingNarrowFloats::Make<Exponentials<PlainTotal>, TheLogarithm>(request)
                : Reading<FromFloat64>::Make<Exponentials<CompensatedTotal>, TheLogarithm>(request);
}

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::folding {

HWY_EXPORT(MakeLogsumexpReducer);

Reducer LogsumexpReducer(const ReducerRequest& request, bool narrow) {
  return HWY_DYNAMIC_DISPATCH(MakeLogsumexpReducer)(request, narrow);
}

}  // namespace reaxis::folding
#endif
