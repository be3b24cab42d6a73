// Chunked stores and sinks. Whatever the chain, the grids and the limit, a run gives the bits that
// it gives in memory, decodes no chunk more than twice, and does what its plan says.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/exec/executor.h"
#include "core/io/chunked.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"
#include "core/plan/chunks/chunk_plan.h"
#include "core/tensor/buffer.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random_chain.h"

namespace reaxis::testing {
namespace {

// Calls visit(offset in the array, offset in the chunk, bytes) for each run that the two share.
template <typename Visit>
void ForEachRunOf(const ChunkLayout& layout, const Indices& position, Visit visit) {
  const Index width = ElementSize(layout.spec.dtype);
  const Indices strides = DenseStrides(layout.spec.shape, width);
  const Indices chunk_strides = ChunkStrides(layout);
  const auto walk = [&](const auto& self, DimensionIndex axis, Index in_array, Index in_chunk) {
    if (axis == Rank(position)) return visit(in_array, in_chunk, width);
    const Index first = position[axis] * layout.chunk[axis];
    const Index count = std::min(layout.chunk[axis], layout.spec.shape[axis] - first);
    const Index step = strides[axis];
    const Index chunk_step = chunk_strides[axis];
    if (axis + 1 == Rank(position) && chunk_step == width) {
      return visit(in_array + first * step, in_chunk, count * width);
    }
    for (Index i = 0; i < count; ++i) {
      self(self, axis + 1, in_array + (first + i) * step, in_chunk + i * chunk_step);
    }
  };
  walk(walk, 0, 0, 0);
}

class CountingStore final : public ChunkedStore {
 public:
  CountingStore(ChunkLayout layout, SharedBytes data)
      : ChunkedStore(std::move(layout)), data_(std::move(data)) {}

  absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                         std::span<std::byte> /*scratch*/) const override {
    std::memset(into.data(), 0xa5, into.size());
    ForEachRunOf(layout(), position, [&](Index in_array, Index in_chunk, Index size) {
      std::memcpy(&into[in_chunk], &data_.bytes[in_array], size);
    });
    const std::lock_guard lock(mutex_);
    ++decodes[position];
    return absl::OkStatus();
  }

  mutable std::map<Indices, Index> decodes;

 private:
  SharedBytes data_;
  mutable std::mutex mutex_;
};

class CountingSink final : public ChunkedSink {
 public:
  CountingSink(std::span<const OutputSpec> outputs, std::vector<ChunkLayout> layouts)
      : ChunkedSink(outputs, std::move(layouts)) {
    for (const OutputSpec& output : outputs) results.emplace_back(DataBytes(output.spec));
  }

  absl::StatusOr<std::span<const std::byte>> EncodeChunk(
      int /*output*/, std::span<const std::byte> chunk,
      std::span<std::byte> /*scratch*/) const override {
    return chunk;
  }

  absl::Status PutChunk(int output, const Indices& position,
                        std::span<const std::byte> encoded) override {
    std::vector<std::byte> padding(encoded.begin(), encoded.end());
    ForEachRunOf(layouts()[output], position, [&](Index in_array, Index in_chunk, Index size) {
      std::memcpy(&results[output][in_array], &encoded[in_chunk], size);
      std::memset(&padding[in_chunk], 0, size);
    });
    if (padding != std::vector<std::byte>(padding.size())) {
      return absl::InternalError("the padding is not zero");
    }
    return ++puts_[{output, position}] == 1 ? absl::OkStatus() : absl::InternalError("put twice");
  }

  std::vector<std::vector<std::byte>> results;

 private:
  std::map<std::pair<int, Indices>, int> puts_;
};

// A store that is not in memory, and a sink of the same kind.
class PlainEnd final : public Store, public Sink {
 public:
  PlainEnd(Access access, SharedBytes data) : access_(access), data_(std::move(data)) {}

  Access access() const override { return access_; }
  Index size() const override { return data_.size(); }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    REAXIS_CHECK(access_ == Access::kRandom || offset >= std::exchange(end_, offset + into.size()));
    return data_.Read(offset, into);
  }
  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    for (const OutputSpec& output : outputs) results.emplace_back(DataBytes(output.spec));
    return absl::OkStatus();
  }
  absl::Status Write(int output, Index offset, const SharedBytes& data) override {
    const Index end = std::exchange(end_, offset + std::ssize(data.bytes));
    REAXIS_CHECK(access_ == Access::kRandom || offset == end || offset == 0);
    std::ranges::copy(data.bytes, results[output].begin() + offset);
    return absl::OkStatus();
  }

  std::vector<std::vector<std::byte>> results;

 private:
  Access access_;
  MemoryStore data_;
  Index end_ = 0;
};

ChunkLayout RandomLayout(Random& random, const TensorSpec& spec) {
  ChunkLayout layout{spec};
  Index crumbs = 1;  // Many axes of 1 would make as many chunks as elements.
  for (const Index extent : spec.shape) {
    const Index whole = std::max<Index>(extent, 1);
    const Index chunk = random.Pick({Index{1}, Index{2}, whole, CeilDiv(whole, 3),
                                     CeilDiv(whole, 8), random.Between(1, whole + whole / 4)});
    layout.chunk.push_back(crumbs * (whole / chunk) > 4000 ? whole : chunk);
    crumbs *= CeilDiv(whole, layout.chunk.back());
  }
  return layout;
}

struct Outcome {
  Plan plan;
  std::vector<std::shared_ptr<CountingStore>> stores;  // Null for an input that is not chunked.
};

// An input without a layout is a plain store, and without layouts the sink is plain too.
struct Setting {
  std::vector<std::optional<ChunkLayout>> inputs;
  std::vector<ChunkLayout> outputs;
  Access plain = Access::kRandom;
  int threads = 2;
  Index limit = 0;
};

// Fails unless the results have the bits of `wanted` and the plan's counts hold.
absl::StatusOr<Outcome> RunChunked(const Chain& chain, std::span<const Tensor> tensors,
                                   std::span<const Tensor> wanted, const Setting& setting) {
  Outcome outcome;
  std::vector<Input> inputs;
  for (const Tensor& tensor : tensors) {
    const std::optional<ChunkLayout>& layout = setting.inputs[inputs.size()];
    const Access access = inputs.empty() ? setting.plain : Access::kRandom;
    Input& input = inputs.emplace_back(Input{tensor.name, tensor.spec});
    input.store = outcome.stores.emplace_back(
        layout ? std::make_shared<CountingStore>(*layout, tensor.data) : nullptr);
    if (!layout) input.store = std::make_shared<PlainEnd>(access, tensor.data);
  }
  Executor executor({.threads = setting.threads, .memory_limit = setting.limit});
  const Access access = setting.outputs.empty() ? setting.plain : Access::kRandom;
  REAXIS_ASSIGN_OR_RETURN(outcome.plan, Executor::MakePlan(chain, inputs, access, executor.limits(),
                                                           {}, setting.outputs));
  for (const auto& store : outcome.stores) {
    if (store) store->decodes.clear();  // Planning reads the axes of permute(@p).
  }
  CountingSink chunked(outcome.plan.outputs, setting.outputs);
  PlainEnd plain(access, {});
  Sink& sink = setting.outputs.empty() ? static_cast<Sink&>(plain) : chunked;
  REAXIS_RETURN_IF_ERROR(executor.Run(outcome.plan, inputs, sink, {}));

  const auto fail = [&](const auto&... parts) {
    return absl::InternalError(Cat(parts..., "\n", Describe(chain, outcome.plan).plan));
  };
  // The least box of a pass may pass a tiny limit, and the weights of a resize a small one.
  const auto resizes = [](const Pass& pass) { return pass.is<ResamplePlan>(); };
  const Index least = std::ranges::any_of(outcome.plan.passes, resizes) ? 4 << 20 : 64 << 10;
  if (outcome.plan.cost.memory_bytes > std::max(setting.limit, least)) {
    return fail("it takes ", outcome.plan.cost.memory_bytes, " bytes");
  }
  const auto& results = setting.outputs.empty() ? plain.results : chunked.results;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (results[i] != std::vector(wanted[i].data.bytes.begin(), wanted[i].data.bytes.end())) {
      return fail("wrong ", wanted[i].name);
    }
  }
  for (int input = 0; input < std::ssize(inputs); ++input) {
    if (!outcome.stores[input]) continue;
    Index planned = 0;
    for (const StorePlan& store : outcome.plan.stores) {
      if (store.role != StorePlan::Role::kDecoded || store.number != input) continue;
      planned += ElementCount(store.chunks->counts()) * std::ssize(store.chunks->passes);
    }
    for (const auto& [position, count] : outcome.stores[input]->decodes) {
      if (count > 2) return fail("chunk ", position, " was decoded ", count, " times");
      planned -= count;
    }
    if (planned < 0) return fail("input ", input, " has ", -planned, " decodes beyond its plan");
  }
  return outcome;
}

std::vector<Input> Lent(std::span<const Tensor> tensors) {
  std::vector<Input> inputs;
  for (const Tensor& each : tensors) {
    inputs.push_back(Input::FromBytes(each.spec, each.data.bytes, each.name));
  }
  return inputs;
}

void CheckOnRandomGrids(Random& random, const Case& drawn, Index number) {
  const auto wanted = SharedEngine(1).Apply(ToText(drawn.chain), Lent(drawn.inputs));
  ASSERT_TRUE(wanted.ok()) << ToText(drawn) << wanted.status();
  Setting setting{.plain = random.Pick({Access::kRandom, Access::kSequential}),
                  .threads = random.Pick({1, 2, 3})};
  std::string grids;
  Index least = 0;
  const auto add = [&](const TensorSpec& spec) {
    ChunkLayout layout = RandomLayout(random, spec);
    least = std::max(least, BufferFootprint(layout.chunk_bytes()) * 9 / 4);
    grids += Cat(" ", layout.chunk);
    return layout;
  };
  for (const Tensor& input : drawn.inputs) {
    std::optional<ChunkLayout>& layout = setting.inputs.emplace_back();
    if (!random.OneIn(5)) layout = add(input.spec);
    if (layout && random.OneIn(4)) layout->order = random.Permutation(Rank(layout->chunk));
    if (!layout) grids += " plain";
  }
  if (!random.OneIn(3)) {
    for (const Tensor& output : *wanted) setting.outputs.push_back(add(output.spec));
  }
  setting.limit = 1 + least + (16 * DataBytes(drawn.inputs[0].spec) >> random.Between(0, 9));
  const auto outcome = RunChunked(drawn.chain, drawn.inputs, *wanted, setting);
  ASSERT_TRUE(outcome.ok()) << "case " << number << ": " << ToText(drawn) << "\nin chunks of"
                            << grids << " within " << setting.limit << "\n"
                            << outcome.status().message();
}

TEST(Chunks, RandomChains) {
  for (const auto& [cases, elements] : {std::pair(600, 60), {300, 3000}, {20, 90'000}}) {
    for (Index number = 0; number < Rounds(cases) && !HasFailure(); ++number) {
      Random random(Index{elements} << 32 | number);
      CheckOnRandomGrids(random, RandomCase(random, elements, random.Between(1, 5)), number);
    }
  }
}

// These read a store in order often enough to slide, pair and cut its bundles.
TEST(Chunks, UsualChains) {
  const std::vector<std::string> chains = {
      "",
      "permute(2,0,1)",
      "permute(1,0,2)",
      "slice(3:, 1:)",
      "slice(::-1)",
      "slice(::3, ::-2, 2:)",
      "reduce(sum)",
      "reduce(mean, axes=[0])",
      "reduce([max,var], axes=[1])",
      "reduce(sum, axes=[2])",
      "reduce(median, axes=[0])",
      "softmax()",
      "softmax(axis=1)",
      "cumsum(axis=0)",
      "map(x - x[0])",
      "map(x[1:] - x[:-1])",
      "sub(mean(x, axis=0))",
      "rearrange('a b c -> (b a) c')",
      "rearrange('a b c -> (a b c)') | slice(77:-9)",
      "pad([[1,1],[2,2],[0,1]], mode=reflect)",
      "take([5,0,2], axis=0)",
      "take([3,0,1], axis=2) | reduce(sum)",
      "resize([9,7], axes=[1,2])",
      "slice(2:) | resize([20], axes=[0]) | reduce(max, axes=[0])",
      "concat(@input, axis=1)",
      "stack(@input, axis=3)",
      "repeat('a b c -> n a b c', n=2)",
      "i = slice(:, 0, 0) | map(x > 0) | cast(int32); reduce(mean, axes=[0], by=@i, groups=2)"};
  for (Index number = 0; number < Rounds(250) && !HasFailure(); ++number) {
    Random random(number);
    const Index most = number % 10 == 0 ? 90 : 30;
    const Shape shape = {random.Between(6, most), random.Between(4, most), random.Between(4, most)};
    const Tensor input = RandomUniform(random, {DType::kFloat32, shape}, -1, 1);
    CheckOnRandomGrids(random, {ParseChain(random.Pick(chains)).value(), {input}}, number);
  }
}

TEST(Chunks, JoinsOfManyInputs) {
  const std::vector<std::string> endings = {"", " | permute()", " | reduce(sum, axes=[0])",
                                            " | slice(::-1)", " | cumsum(axis=0)"};
  for (Index number = 0; number < Rounds(150) && !HasFailure(); ++number) {
    Random random(number);
    const Shape shape = {random.Between(1, 20), random.Between(4, 40)};
    std::vector<Tensor> inputs;
    for (const char* name : {"", "a", "b", "c", "d"}) {
      inputs.push_back(RandomUniform(random, {DType::kFloat32, shape}, -1, 1));
      inputs.back().name = name;
    }
    const std::string text =
        Cat(random.Pick({"stack", "concat"}), "(@a, @b, @c, @d, axis=", random.Between(0, 1), ")",
            random.Pick(endings));
    CheckOnRandomGrids(random, {ParseChain(text).value(), inputs}, number);
  }
}

class ChunkCounts : public ::testing::Test {
 protected:
  // Runs on float32 [60,40,50], and gives how many chunks were decoded.
  Index Run(std::string_view text, const Shape& from, const Shape& to = {}, Index limit = 200'000) {
    Random random(1);
    const Tensor input = RandomUniform(random, {DType::kFloat32, {60, 40, 50}}, -1, 1);
    const std::vector<Tensor> wanted = SharedEngine(1).Apply(text, Lent({&input, 1})).value();
    Setting setting{.inputs = {ChunkLayout{input.spec, from}}, .limit = limit};
    if (!to.empty()) setting.outputs = {{wanted[0].spec, to}};
    const auto outcome = RunChunked(ParseChain(text).value(), {&input, 1}, wanted, setting);
    EXPECT_TRUE(outcome.ok()) << outcome.status();
    if (!outcome.ok()) return -1;
    spill_ = outcome->plan.cost.spill_bytes;
    EXPECT_LE(outcome->plan.cost.memory_bytes, limit) << text;
    Index decodes = 0;
    for (const auto& [position, count] : outcome->stores[0]->decodes) decodes += count;
    return decodes;
  }

  Index spill_ = 0;
};

TEST_F(ChunkCounts, ASliceReadsOnlyTheChunksThatItTouches) {
  EXPECT_EQ(Run("slice(7)", {1, 40, 50}), 1);
  EXPECT_EQ(Run("slice(:, 13, 49)", {60, 10, 10}), 1);
  EXPECT_EQ(Run("slice(9:11, 19:31)", {10, 10, 10}), 2 * 3 * 5);
  EXPECT_EQ(Run("slice(::20, ::20, ::-25)", {5, 5, 5}), 3 * 2 * 2);
  EXPECT_EQ(Run("slice(:, ::20)", {5, 5, 5}), 12 * 2 * 10);
  EXPECT_EQ(Run("permute(2,0,1) | slice(3) | reduce(median)", {10, 10, 10}), 6 * 4);
  EXPECT_EQ(Run("map(x[0] + x[-1])", {1, 40, 50}), 2);
  EXPECT_EQ(Run("slice(4:6) | resize([8,8], axes=[1,2])", {1, 40, 50}), 2);
  EXPECT_EQ(Run("take([3,50,4], axis=0)", {1, 40, 50}), 3);
  EXPECT_EQ(Run("take([49,3,20], axis=2) | mul(2)", {60, 5, 5}), 8 * 3);
}

TEST_F(ChunkCounts, GridsThatAgreeNeedNoSpill) {
  for (const Shape& grid : {Shape{1, 40, 50}, Shape{60, 5, 5}, Shape{10, 10, 10}}) {
    const Index count = ElementCount(ChunkLayout{{.shape = {60, 40, 50}}, grid}.counts());
    EXPECT_EQ(Run("mul(2)", grid, grid), count);
    EXPECT_EQ(spill_, 0);
    EXPECT_EQ(Run("reduce(max, axes=[0])", grid), count);
    EXPECT_EQ(spill_, 0);
  }
  EXPECT_EQ(Run("map(x[1:] - x[:-1])", {1, 40, 50}, {1, 40, 50}), 2 * 59);
  EXPECT_EQ(spill_, 0);
  EXPECT_EQ(Run("sub(mean(x, axis=0))", {1, 40, 50}, {1, 40, 50}), 2 * 60);
  EXPECT_EQ(spill_, 0);
}

TEST_F(ChunkCounts, RowsThatLieWithinChunksNeedNoSpill) {
  const ChunkLayout series{{DType::kFloat32, {3650, 360, 720}}, {3650, 10, 10}};
  const std::vector<Input> inputs = {
      {"", series.spec, std::make_shared<CountingStore>(series, SharedBytes())}};
  for (const char* text : {"reduce(median, axes=[0])", "reduce(std, axes=[0])"}) {
    const auto plan = Executor::MakePlan(ParseChain(text).value(), inputs, Access::kRandom,
                                         {.memory = 256 << 20, .threads = 2});
    ASSERT_TRUE(plan.ok()) << plan.status();
    EXPECT_EQ(plan->cost.spill_bytes, 0) << text;
  }
}

TEST_F(ChunkCounts, GridsThatCrossGoThroughTheSpillOnce) {
  EXPECT_EQ(Run("", {1, 40, 50}, {60, 5, 5}), 60);
  EXPECT_EQ(spill_, 60 * 40 * 50 * 4);
  EXPECT_EQ(Run("", {60, 5, 5}, {1, 40, 50}), 80);
  EXPECT_EQ(spill_, 60 * 40 * 50 * 4);
  EXPECT_EQ(Run("", {1, 40, 50}, {60, 5, 5}, 4 << 20), 60);
  EXPECT_EQ(spill_, 0);
}

}  // namespace
}  // namespace reaxis::testing
