// Turns an input of any store, order and byte order into the protocol's bytes, in bounded memory.
#pragma once

#include <future>
#include <memory>

#include "client/cpp/column_major.h"
#include "wire/rope.h"

namespace reaxis::client {

// Lends the caller's memory to gRPC, which may let go of a sent buffer a moment after the call has
// ended. Destruction waits for that.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  // Returns the same bytes, with the loan as their owner if they had none.
  SharedBytes Lend(SharedBytes bytes);

 private:
  std::shared_ptr<const void> token_;
  std::future<void> returned_;
};

// Safe across threads.
class Packer {
 public:
  Packer();

  // Passes the bytes of an input that CheckData accepts to `take`, front to back, and finishes its
  // store. Each piece has an owner.
  absl::Status Pack(const Input& input, Loan& loan, const RunOptions& options, TakeBytes take);

  // Returns all the bytes of a small input.
  absl::StatusOr<wire::Rope> PackWhole(const Input& input, Loan& loan);

 private:
  BufferPool pool_;
};

}  // namespace reaxis::client
