// Scores every vector of a corpus against a few queries, in 32-bit lanes, as a matrix product does.
//
// The queries are packed once. The corpus is read where it lies, a few vectors at a time, and is
// never transposed. A score depends only on its two vectors and on the ProductRequest.
#pragma once

#include <cstddef>

#include "reaxis/tensor.h"

namespace reaxis {

enum class Product {
  kFloat32,        // The dot product, summed in float32.
  kInt8,           // The exact dot product, as int32.
  kUint8,          // Likewise.
  kDifferingBits,  // Their count, as int32.
};

// The most bytes that a vector may have. No integer score can overflow up to here.
inline constexpr Index kLongestProductVector = 32 << 10;

struct ProductRequest {
  Product product;
  Index bytes;    // Of one vector.
  Index queries;  // How many there are in all. A call may bring fewer.
};

// Each vector is contiguous, and needs no alignment.
struct Vectors {
  const std::byte* data;
  Index count;
  Index stride;
};

struct ProductCall {
  Index bytes;
  const std::byte* packed;
  Index queries;
  Vectors corpus;
  std::byte* scratch;
  std::byte* scores;  // [corpus][queries]
};

// Every buffer is aligned to a cache line.
struct ProductKernel {
  // Calls are fastest with multiples of these counts, and may use buffers as if they had them.
  static constexpr Index kQueryMultiple = 32;
  static constexpr Index kCorpusMultiple = 24;

  Index PackedBytes(Index queries) const;
  Index ScratchBytes() const;
  static Index ScoreBytes(Index queries, Index corpus);

  Index packed_vector_bytes;
  void (*pack)(const Vectors& queries, Index bytes, std::byte* scratch, std::byte* packed);
  void (*score)(const ProductCall& call);
};

ProductKernel FindProductKernel(const ProductRequest& request);

}  // namespace reaxis
