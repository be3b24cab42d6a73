// Makes a kernel of a function of single numbers. The compiler vectorises the loop for each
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

template <auto kFunction, typename Signature = decltype(kFunction)>
struct ElementLoop;

template <auto kFunction, typename Result, typename First, typename... Rest>
struct ElementLoop<kFunction, Result (*)(First, Rest...)> {
  template <std::size_t... kPlace>
  static void Run(const std::byte* const* arguments, std::byte* HWY_RESTRICT result, Index count) {
    const std::byte* const runs[] = {arguments[0], arguments[kPlace + 1]...};
    for (Index i = 0; i < count; ++i) {
      WriteNumber(
          result, i,
          kFunction(ReadNumber<First>(runs[0], i), ReadNumber<Rest>(runs[kPlace + 1], i)...));
    }
  }

  static void RunUniform(const std::byte* const* arguments, std::byte* HWY_RESTRICT result,
                         Index count) {
    const std::byte* const run = arguments[0];
    const auto value = ReadNumber<Rest...>(arguments[1], 0);
    for (Index i = 0; i < count; ++i) {
      WriteNumber(result, i, kFunction(ReadNumber<First>(run, i), value));
    }
  }

  template <std::size_t... kPlace>
  static constexpr KernelCall Call(std::index_sequence<kPlace...>) {
    return {.kernel = &Run<kPlace...>,
            .result_width = sizeof(Result),
            .arguments = 1 + sizeof...(Rest)};
  }
  static constexpr KernelCall Call() { return Call(std::index_sequence_for<Rest...>()); }
};

template <auto kFunction>
constexpr KernelCall LoopOf() {
  return ElementLoop<kFunction>::Call();
}

// For a function of two numbers that is so cheap and common that a loop for a scalar pays.
template <auto kFunction>
constexpr KernelCall LoopsOf() {
  KernelCall call = LoopOf<kFunction>();
  call.uniform_kernel = &ElementLoop<kFunction>::RunUniform;
  return call;
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
