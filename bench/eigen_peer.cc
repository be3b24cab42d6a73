// The benchmark's cases in Eigen's Tensor module, for peers.py to load. Each kind of case costs
// seconds to compile, so only those of kernels.tsv are here; any other gets a null kernel.

#define EIGEN_USE_THREADS

#include <algorithm>
#include <complex>
#include <cstdint>
#include <map>
#include <string_view>
#include <unsupported/Eigen/CXX11/Tensor>

namespace {

// peers.py declares the same fields.
struct Arguments {
  const void* input;
  void* output;
  const Eigen::Index* shape;  // For a reduction: kept, reduced, kept, less those that are 1.
  const Eigen::Index* axes;
  const Eigen::Index* flips;
  float scale;
};

using Device = Eigen::ThreadPoolDevice;
using Kernel = void (*)(const Device&, const Arguments&);

template <typename T, int kRank>
using Map = Eigen::TensorMap<Eigen::Tensor<T, kRank, Eigen::RowMajor>, Eigen::Aligned64>;

template <int kRank>
Eigen::array<Eigen::Index, kRank> ToArray(const Eigen::Index* values) {
  Eigen::array<Eigen::Index, kRank> array;
  std::copy_n(values, kRank, array.begin());
  return array;
}

template <typename T, int kRank>
Map<T, kRank> Input(const Arguments& arguments) {
  return {static_cast<T*>(const_cast<void*>(arguments.input)), ToArray<kRank>(arguments.shape)};
}

template <typename Expression>
void Store(const Device& device, const Arguments& arguments, const Expression& expression) {
  using T = std::remove_const_t<typename Expression::Scalar>;
  constexpr int kRank = Eigen::internal::traits<Expression>::NumDimensions;
  const Eigen::TensorEvaluator<const Expression, Device> evaluator(expression, device);
  Map<T, kRank>(static_cast<T*>(arguments.output), evaluator.dimensions()).device(device) =
      expression;
}

template <typename T, int kRank>
void Permute(const Device& device, const Arguments& arguments) {
  Store(device, arguments, Input<T, kRank>(arguments).shuffle(ToArray<kRank>(arguments.axes)));
}

void ScaleFrames(const Device& device, const Arguments& arguments) {
  const auto input = Input<std::uint8_t, 4>(arguments);
  Store(
      device, arguments,
      input.reverse(ToArray<4>(arguments.flips)).shuffle(ToArray<4>(arguments.axes)).cast<float>() *
          arguments.scale);
}

enum class Op { kSum, kMean, kMax, kVar, kArgmax, kL2 };

// Eigen vectorises a reduction only when it knows the axis at compile time.
template <Op kOp, typename T, int kRank, int kAxis>
void Reduce(const Device& device, const Arguments& arguments) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const auto input = Input<T, kRank>(arguments);
  const auto x = input.template cast<Wide>();
  const Eigen::IndexList<Eigen::type2index<kAxis>> axis;
  if constexpr (kOp == Op::kSum) {
    Store(device, arguments, x.sum(axis));
  } else if constexpr (kOp == Op::kMean) {
    Store(device, arguments, x.mean(axis));
  } else if constexpr (kOp == Op::kMax) {
    Store(device, arguments, x.maximum(axis));
  } else if constexpr (kOp == Op::kVar) {
    // This form cancels, but it is Eigen's fastest.
    Store(device, arguments, x.square().mean(axis) - x.mean(axis).square());
  } else if constexpr (kOp == Op::kArgmax) {
    Store(device, arguments, x.argmax(kAxis));
  } else {
    Store(device, arguments, x.square().sum(axis).sqrt());
  }
}

}  // namespace

extern "C" {

const char* EigenVersion() {
  return EIGEN_MAKESTRING(EIGEN_WORLD_VERSION) "." EIGEN_MAKESTRING(EIGEN_MAJOR_VERSION);
}

// A permutation is named by element width and rank, a reduction by dtype and layout.
Kernel FindKernel(const char* name) {
  static const std::map<std::string_view, Kernel> kKernels = {
      {"permute 1 2", Permute<std::uint8_t, 2>},
      {"permute 1 4", Permute<std::uint8_t, 4>},
      {"permute 2 2", Permute<Eigen::half, 2>},
      {"permute 2 3", Permute<Eigen::half, 3>},
      {"permute 2 4", Permute<Eigen::half, 4>},
      {"permute 4 2", Permute<float, 2>},
      {"permute 4 3", Permute<float, 3>},
      {"permute 4 4", Permute<float, 4>},
      {"permute 4 5", Permute<float, 5>},
      {"permute 4 6", Permute<float, 6>},
      {"permute 8 3", Permute<double, 3>},
      {"permute 8 24", Permute<double, 24>},
      {"permute 16 2", Permute<std::complex<double>, 2>},
      {"scale uint8 4", ScaleFrames},
      {"sum float32 inner", Reduce<Op::kSum, float, 2, 1>},
      {"sum float32 outer", Reduce<Op::kSum, float, 2, 0>},
      {"sum float32 middle", Reduce<Op::kSum, float, 3, 1>},
      {"max float32 inner", Reduce<Op::kMax, float, 2, 1>},
      {"max float32 outer", Reduce<Op::kMax, float, 2, 0>},
      {"max float32 middle", Reduce<Op::kMax, float, 3, 1>},
      {"var float32 inner", Reduce<Op::kVar, float, 2, 1>},
      {"var float32 outer", Reduce<Op::kVar, float, 2, 0>},
      {"var float32 middle", Reduce<Op::kVar, float, 3, 1>},
      {"argmax float32 inner", Reduce<Op::kArgmax, float, 2, 1>},
      {"argmax float32 outer", Reduce<Op::kArgmax, float, 2, 0>},
      {"argmax float32 middle", Reduce<Op::kArgmax, float, 3, 1>},
      {"sum float64 all", Reduce<Op::kSum, double, 1, 0>},
      {"mean uint8 outer", Reduce<Op::kMean, std::uint8_t, 2, 0>},
      {"mean bfloat16 middle", Reduce<Op::kMean, Eigen::bfloat16, 3, 1>},
      {"l2 float16 inner", Reduce<Op::kL2, Eigen::half, 2, 1>},
  };
  const auto found = kKernels.find(name);
  return found == kKernels.end() ? nullptr : found->second;
}

// The first call sets the number of threads.
void RunKernel(Kernel kernel, const Arguments* arguments, int threads) {
  static Eigen::ThreadPool pool(threads);
  kernel(Device(&pool, pool.NumThreads()), *arguments);
}

}  // extern "C"
