// The ops that fold a group of elements into one value. Steps name them and kernels compute them,
// so they are defined where both can see them.
#pragma once

#include <variant>

namespace reaxis {

enum class ReduceOp {
  kSum,
  kMean,
  kProd,
  kMin,
  kMax,
  kArgmin,
  kArgmax,
  kVar,
  kStd,
  kL1,
  kL2,
  kLinf,
  kLogsumexp,
  kAny,
  kAll,
  kCountNonzero,
  kBias,
};

enum class CompareOp {
  kDot,
  kCosineSimilarity,
  kCosineDistance,
  kEuclidean,
  kManhattan,
  kHamming,
  kJaccard,
  kBitHamming,  // The planner gives it to a pass over pairs, or makes it a sum.
};

// Folds that no step names. The planner divides a tensor by their results.
enum class DivisorOp {
  kNorm,        // The L2 norm, or 1 where that is 0.
  kPowerOfTwo,  // A power of two near the largest magnitude.
};

using FoldOp = std::variant<ReduceOp, CompareOp, DivisorOp>;

}  // namespace reaxis
