// Turns an input of any store, order and byte order into the protocol's bytes, in bounded memory.
#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "core/exec/executor.h"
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

  // `bytes` with an owner, if it had none.
  SharedBytes Lend(SharedBytes bytes);

 private:
  std::shared_ptr<const void> token_;
  std::future<void> returned_;
};

// Safe across threads.
class Packer {
 public:
  // Passes the bytes of an input that CheckData accepts to `take`, front to back, and finishes its
  // store. Bytes without an owner last only for that call.
  absl::Status Pack(const Input& input, Loan& loan, const RunOptions& options,
                    absl::FunctionRef<absl::Status(const SharedBytes&)> take);

  // The whole of a small input.
  absl::StatusOr<wire::Rope> PackWhole(const Input& input, Loan& loan);

 private:
  // Started on first use: a client that sends only memory never needs it.
  std::once_flag started_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace reaxis::client
