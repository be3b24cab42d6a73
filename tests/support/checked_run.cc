#include "tests/support/checked_run.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "tests/support/tensors.h"

namespace reaxis::testing {
namespace {

// What the stores and the sink of one run know of each other.
class Referee {
 public:
  void Require(bool kept, const char* promise) {
    if (!kept) verdict_.Update(absl::InternalError(Cat("broken promise: ", promise)));
  }

  void RequireCallerThread() {
    REAXIS_CHECK(std::this_thread::get_id() == caller_);  // `verdict_` is not safe to touch.
  }

  const absl::Status& verdict() const { return verdict_; }

  // The sequential stores that have not been finished, in the order of the inputs.
  std::vector<const Store*>& open_streams() { return open_streams_; }

 private:
  std::thread::id caller_ = std::this_thread::get_id();
  std::vector<const Store*> open_streams_;
  absl::Status verdict_;
};

class CheckedStore final : public Store {
 public:
  CheckedStore(Access access, SharedBytes data, Referee& referee)
      : access_(access), data_(std::move(data)), referee_(referee) {
    if (access == Access::kSequential) referee.open_streams().push_back(this);
  }

  Access access() const override { return access_; }
  Index size() const override { return std::ssize(data_.bytes); }

  SharedBytes memory() const override {
    referee_.Require(access_ == Access::kMemory, "memory() is only for a store in memory");
    return data_;
  }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    RequireTurn();
    referee_.Require(offset >= 0 && offset + std::ssize(into) <= size(), "reads stay in the store");
    referee_.Require(access_ != Access::kSequential || offset >= read_up_to_,
                     "a sequential store is read front to back");
    REAXIS_RETURN_IF_ERROR(referee_.verdict());
    std::ranges::copy(data_.bytes.subspan(offset, into.size()), into.begin());
    read_up_to_ = offset + std::ssize(into);
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    RequireTurn();
    finished_ = true;
    std::erase(referee_.open_streams(), this);
    return referee_.verdict();
  }

  bool finished() const { return finished_; }

 private:
  void RequireTurn() {
    referee_.RequireCallerThread();
    referee_.Require(!finished_, "a store is left alone after Finish");
    referee_.Require(
        access_ != Access::kSequential || finished_ || referee_.open_streams()[0] == this,
        "sequential stores are read and finished in the order of the inputs");
  }

  Access access_;
  SharedBytes data_;
  Referee& referee_;
  Index read_up_to_ = 0;
  bool finished_ = false;
};

class CheckedSink final : public Sink {
 public:
  CheckedSink(Access access, Referee& referee) : access_(access), referee_(referee) {}

  Access access() const override { return access_; }

  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    referee_.RequireCallerThread();
    outputs_.clear();
    for (const OutputSpec& output : outputs) {
      outputs_.push_back({NewTensor(output.spec, output.name)});
      // So that a byte which is never written is not right by luck.
      std::ranges::fill(outputs_.back().data.bytes(), std::byte{0xa5});
    }
    return absl::OkStatus();
  }

  std::span<std::byte> memory(int output) override {
    referee_.Require(access_ == Access::kMemory, "memory() is only for a sink in memory");
    return outputs_.at(output).data.bytes();
  }

  absl::Status Write(int output, Index offset, const SharedBytes& data) override {
    referee_.RequireCallerThread();
    Output& to = outputs_.at(output);
    const Index end = offset + std::ssize(data.bytes);
    referee_.Require(access_ != Access::kMemory, "a sink in memory is never written to");
    referee_.Require(offset >= 0 && end <= std::ssize(to.data.bytes()),
                     "writes stay in the output");
    if (access_ == Access::kSequential) {
      referee_.Require(referee_.open_streams().empty(), "sequential stores are finished first");
      referee_.Require(offset == to.written && std::all_of(outputs_.data(), &to, IsWhole),
                       "a sequential sink is written in order");
    }
    REAXIS_RETURN_IF_ERROR(referee_.verdict());
    CheckKeptBytes();
    if (data.bytes.empty()) return absl::OkStatus();
    std::ranges::copy(data.bytes, &to.data.bytes()[offset]);
    to.written += std::ssize(data.bytes);
    to.ranges.emplace_back(offset, end);
    if (data.owner != nullptr) kept_ = {data, to.data.bytes().subspan(offset, data.bytes.size())};
    return absl::OkStatus();
  }

  std::vector<Tensor> Finish() {
    CheckKeptBytes();
    std::vector<Tensor> tensors;
    for (Output& output : outputs_) {
      std::ranges::sort(output.ranges);
      const auto overlap = [](const auto& a, const auto& b) { return a.second > b.first; };
      referee_.Require(std::ranges::adjacent_find(output.ranges, overlap) == output.ranges.end() &&
                           (access_ == Access::kMemory || IsWhole(output)),
                       "every byte is written once");
      tensors.push_back(output.data.tensor());
    }
    return tensors;
  }

 private:
  struct Output {
    NewTensor data;
    Index written = 0;
    std::vector<std::pair<Index, Index>> ranges;
  };

  // The last write's data, held as a download would hold it, and where it was copied to.
  struct Kept {
    SharedBytes data;
    std::span<const std::byte> copy;
  };

  static bool IsWhole(const Output& output) {
    return output.written == DataBytes(output.data.tensor().spec);
  }

  void CheckKeptBytes() {
    referee_.Require(std::ranges::equal(kept_.data.bytes, kept_.copy),
                     "bytes with an owner stay unchanged");
    kept_ = {};
  }

  Access access_;
  Referee& referee_;
  std::vector<Output> outputs_;
  Kept kept_;
};

SharedBytes StoredBytes(Tensor tensor, const Storage& storage) {
  if (storage.column_major) {
    const Indices axes = RemainingAxes({}, tensor.spec.shape);
    tensor = Transposed(tensor, {axes.rbegin(), axes.rend()});
  }
  if (!storage.big_endian) return tensor.data;
  NewTensor swapped(tensor.spec);
  const Index width = ElementSize(PartType(tensor.spec.dtype));
  for (Index i = 0; i < std::ssize(tensor.data.bytes); i += width) {
    std::ranges::reverse_copy(tensor.data.bytes.subspan(i, width), &swapped.bytes()[i]);
  }
  return swapped.tensor().data;
}

const char* NameOf(Access access) {
  return access == Access::kMemory ? "memory" : access == Access::kRandom ? "random" : "sequential";
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> CheckedRun(Transformer& transformer, std::string_view chain,
                                               std::span<const Tensor> tensors,
                                               const Route& route) {
  Referee referee;
  std::vector<std::shared_ptr<CheckedStore>> stores;
  std::vector<Input> inputs;
  for (const Tensor& tensor : tensors) {
    const std::size_t i = inputs.size();
    const Storage storage = i < route.inputs.size() ? route.inputs[i] : Storage{};
    stores.push_back(
        std::make_shared<CheckedStore>(storage.access, StoredBytes(tensor, storage), referee));
    inputs.push_back(
        {tensor.name, tensor.spec, stores.back(), storage.column_major, storage.big_endian});
  }
  CheckedSink sink(route.sink, referee);
  REAXIS_RETURN_IF_ERROR(transformer.Run(chain, inputs, sink, {}));
  for (const auto& store : stores) {
    referee.Require(store->finished() || store->access() == Access::kMemory,
                    "every store is finished");
  }
  std::vector<Tensor> outputs = sink.Finish();
  REAXIS_RETURN_IF_ERROR(referee.verdict());
  return outputs;
}

std::string ToText(const Route& route) {
  std::string text = "from";
  for (const Storage& storage : route.inputs) {
    text += Cat(" ", NameOf(storage.access), storage.column_major ? "+column-major" : "",
                storage.big_endian ? "+big-endian" : "");
  }
  return Cat(text, " to ", NameOf(route.sink));
}

}  // namespace reaxis::testing
