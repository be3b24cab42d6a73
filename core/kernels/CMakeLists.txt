find_package(hwy CONFIG REQUIRED)

set(fold_sources fold/comparisons.cc fold/exponentials.cc fold/extremes.cc fold/integers.cc
  fold/reducer.cc fold/sums.cc fold/update.cc)

reaxis_library(kernels
  SOURCES targets.cc
    copy/copy.cc copy/copy_plan.cc copy/move.cc copy/patch.cc
    element/affine.cc element/arithmetic.cc element/conversions.cc element/converter.cc
    element/functions.cc
    ${fold_sources}
    order/interpolator.cc order/loops.cc order/order.cc order/quantile_search.cc order/sort_keys.cc
    kept_boxes.cc resample.cc scan.cc
    gather/gather.cc
    pairs/products.cc pairs/sift.cc
  DEPS reaxis_tensor
  PRIVATE_DEPS hwy::hwy hwy::hwy_contrib)

# Without traps or errno, loops that select between floats or round them can be vectorised.
target_compile_options(reaxis_kernels PRIVATE
  $<$<NOT:$<CONFIG:Debug>>:-O3> -fno-trapping-math -fno-math-errno)
# The folds say themselves what to unroll and vectorise, and -O3 would only make more copies of it.
set_source_files_properties(${fold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
if(REAXIS_SANITIZE MATCHES undefined)
  # These take the address of every vector, which keeps it out of registers and makes the kernels
  # take many minutes to compile. AddressSanitizer still checks each load and store.
  target_compile_options(reaxis_kernels PRIVATE
    -fno-sanitize=alignment,null,object-size,pointer-overflow)
endif()

# Each target is one more copy of every kernel, so only those that differ much are built.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_options(reaxis_kernels PRIVATE -msse4.2)
  target_compile_definitions(reaxis_kernels PRIVATE HWY_DISABLE_PCLMUL_AES
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE4))")
else()
  # The accumulators are structs of vectors, which SVE's vectors of unknown size cannot be.
  target_compile_definitions(reaxis_kernels PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
endif()

# Highway 1.0 compiles NEON with this extension, and GCC inlines its vectors' constructors into our
# implicit ones only if those have it too. The compiler never uses its instructions unasked.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(reaxis_kernels PRIVATE -march=armv8-a+crypto)
endif()
