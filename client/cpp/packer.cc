#include "client/cpp/packer.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/kernels/element/converter.h"
#include "core/tensor/shape.h"
#include "wire/protocol.h"

namespace reaxis::client {
namespace {

// Buffers are kept for reuse up to this total, which covers those of one column-major input.
constexpr Index kPoolBytes = 3 * kColumnMajorBoxBytes;

bool NeedsReordering(const Input& input) {
  const auto long_axes = std::ranges::count_if(input.spec.shape, [](Index n) { return n > 1; });
  return input.column_major && long_axes > 1 && DataBytes(input.spec) > 0;
}

// A piece is the size of one chunk, so that it is still in cache when it is sent.
absl::Status ReadInStoredOrder(Store& store, BufferPool& pool, TakeBytes take) {
  for (Index offset = 0; offset < store.size(); offset += wire::kChunkBytes) {
    REAXIS_ASSIGN_OR_RETURN(const Buffer piece,
                            pool.Allocate(std::min(wire::kChunkBytes, store.size() - offset)));
    REAXIS_RETURN_IF_ERROR(store.Read(offset, piece.bytes));
    REAXIS_RETURN_IF_ERROR(take(piece.Share()));
  }
  return absl::OkStatus();
}

// `bytes` holds whole elements.
absl::Status TakeSwapped(DType dtype, std::span<const std::byte> bytes, BufferPool& pool,
                         TakeBytes take) {
  const Converter swap(dtype, dtype, ElementOp::kSwapBytes);
  while (!bytes.empty()) {
    const Index size = std::min(wire::kChunkBytes, std::ssize(bytes));
    REAXIS_ASSIGN_OR_RETURN(const Buffer piece, pool.Allocate(size));
    swap(bytes.data(), piece.data(), size / ElementSize(dtype));
    REAXIS_RETURN_IF_ERROR(take(piece.Share()));
    bytes = bytes.subspan(size);
  }
  return absl::OkStatus();
}

}  // namespace

Loan::~Loan() {
  token_.reset();
  if (returned_.valid()) returned_.wait();
}

SharedBytes Loan::Lend(SharedBytes bytes) {
  if (bytes.owner != nullptr) return bytes;
  if (token_ == nullptr) {
    // The last copy of the token keeps the promise. Breaking it would make a costly exception.
    struct Token {
      ~Token() { returned.set_value(); }
      std::promise<void> returned;
    };
    const auto token = std::make_shared<Token>();
    returned_ = token->returned.get_future();
    token_ = token;
  }
  return {bytes.bytes, token_};
}

Packer::Packer() : pool_(kPoolBytes) {}

absl::Status Packer::Pack(const Input& input, Loan& loan, const RunOptions& options,
                          TakeBytes take) {
  if (!input.strides.empty()) return Invalid("only an Engine takes an input with strides");
  const DType dtype = input.spec.dtype;
  const auto take_little_endian = [&](const SharedBytes& piece) {
    const bool swaps = input.big_endian && ElementSize(dtype) > 1;
    return swaps ? TakeSwapped(dtype, piece.bytes, pool_, take) : take(loan.Lend(piece));
  };
  Store& store = *input.store;
  if (NeedsReordering(input)) {
    REAXIS_RETURN_IF_ERROR(ReadColumnMajor(input, pool_, options, take_little_endian));
  } else if (store.access() == Access::kMemory) {
    REAXIS_RETURN_IF_ERROR(take_little_endian(store.memory()));
  } else {
    REAXIS_RETURN_IF_ERROR(ReadInStoredOrder(store, pool_, take_little_endian));
  }
  return store.Finish();
}

absl::StatusOr<wire::Rope> Packer::PackWhole(const Input& input, Loan& loan) {
  wire::Rope whole;
  REAXIS_RETURN_IF_ERROR(Pack(input, loan, {}, [&](const SharedBytes& piece) {
    whole.Append(piece);
    return absl::OkStatus();
  }));
  return whole;
}

}  // namespace reaxis::client
