// Makes an ElementKernel of a function of single numbers. The compiler vectorises the loop for each
// target. The language then defines every result, where Highway's operations differ by target.
#if defined(REAXIS_KERNELS_ELEMENT_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_ELEMENT_LOOP_INL_H_
#undef REAXIS_KERNELS_ELEMENT_LOOP_INL_H_
#else
#define REAXIS_KERNELS_ELEMENT_LOOP_INL_H_
#endif

#include <cstddef>
#include <utility>

#include "core/kernels/element/kernels.h"
#include "core/tensor/numbers.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

template <auto kFunction, typename... Argument>
struct ElementLoop {
  template <typename... Pointer>
  static HWY_INLINE void Over(std::byte* HWY_RESTRICT result, Index count, Pointer... runs) {
    for (Index i = 0; i < count; ++i) {
      WriteNumber(result, i, kFunction(ReadNumber<Argument>(runs, i)...));
    }
  }

  template <std::size_t... kPlace>
  static void Run(const std::byte* const* arguments, std::byte* HWY_RESTRICT result, Index count) {
    Over(result, count, arguments[kPlace]...);
  }

  template <std::size_t... kPlace>
  static constexpr ElementKernel Kernel(std::index_sequence<kPlace...>) {
    return &Run<kPlace...>;
  }
};

template <auto kFunction, typename Result, typename... Argument>
constexpr ElementKernel LoopWithSignature(Result (*)(Argument...)) {
  return ElementLoop<kFunction, Argument...>::Kernel(std::index_sequence_for<Argument...>());
}

template <auto kFunction>
constexpr ElementKernel LoopOf() {
  return LoopWithSignature<kFunction>(kFunction);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
