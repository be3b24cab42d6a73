#include "client/cpp/packer.h"

#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis::client {
namespace {

// Reordering gains from large boxes. Plain reading gains from small ones, which are still in cache
// when they are sent.
constexpr Index kReorderMemory = Index{128} << 20;
constexpr Index kReadMemory = Index{4} << 20;

class CallbackSink final : public Sink {
 public:
  explicit CallbackSink(absl::FunctionRef<absl::Status(const SharedBytes&)> take) : take_(take) {}

  Access access() const override { return Access::kSequential; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  absl::Status Write(int, Index, const SharedBytes& data) override { return take_(data); }

 private:
  absl::FunctionRef<absl::Status(const SharedBytes&)> take_;
};

}  // namespace

Loan::~Loan() {
  token_.reset();
  if (returned_.valid()) returned_.wait();
}

SharedBytes Loan::Lend(SharedBytes bytes) {
  if (bytes.owner != nullptr) return bytes;
  if (token_ == nullptr) {
    // A promise that is destroyed unkept also readies its future.
    const auto promise = std::make_shared<std::promise<void>>();
    returned_ = promise->get_future();
    token_ = promise;
  }
  return {bytes.bytes, token_};
}

absl::Status Packer::Pack(const Input& input, Loan& loan, const RunOptions& options,
                          absl::FunctionRef<absl::Status(const SharedBytes&)> take) {
  if (input.store->access() == Access::kMemory && !input.column_major && !input.big_endian) {
    REAXIS_RETURN_IF_ERROR(take(loan.Lend(input.store->memory())));
    return input.store->Finish();
  }
  std::call_once(started_, [this] {
    executor_ = std::make_unique<Executor>(EngineOptions{.memory_limit = kReorderMemory});
  });
  const Limits limits{.memory = input.column_major ? kReorderMemory : kReadMemory};
  REAXIS_ASSIGN_OR_RETURN(const Plan plan,
                          Executor::MakePlan({}, {&input, 1}, Access::kSequential, limits));
  CallbackSink sink(take);
  return executor_->Run(plan, {&input, 1}, sink, {.interrupt = options.interrupt});
}

absl::StatusOr<wire::Rope> Packer::PackWhole(const Input& input, Loan& loan) {
  wire::Rope whole;
  REAXIS_RETURN_IF_ERROR(Pack(input, loan, {}, [&](const SharedBytes& piece) {
    const wire::Rope borrowed(piece);
    whole.Append(piece.owner != nullptr ? borrowed : wire::Rope(borrowed.ToString()));
    return absl::OkStatus();
  }));
  return whole;
}

}  // namespace reaxis::client
