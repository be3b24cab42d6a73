// A program written against the release's installed headers. It uses each thing that they declare,
// and must go on compiling, linking and working unchanged. Its argument is a server's address.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <source_location>
#include <vector>

#include "reaxis/client.h"
#include "reaxis/engine.h"
#include "reaxis/io.h"
#include "reaxis/tensor.h"
#include "reaxis/transformer.h"
#include "reaxis/version.h"

namespace {

using reaxis::Access;
using reaxis::DType;
using reaxis::Index;

void Expect(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::cerr << "line " << place.line() << " does not hold\n";
  std::_Exit(EXIT_FAILURE);
}

// Big-endian int16 [[1,2,3],[4,5,6]], column by column.
constexpr std::array<std::uint8_t, 12> kStored = {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6};

class OwnStore final : public reaxis::Store {
 public:
  Access access() const override { return Access::kRandom; }
  Index size() const override { return kStored.size(); }
  reaxis::SharedBytes memory() const override { return {.bytes = {}, .owner = nullptr}; }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    std::ranges::copy(std::as_bytes(std::span(kStored)).subspan(offset, into.size()), into.begin());
    return absl::OkStatus();
  }
  void Prefetch(Index /*offset*/, Index /*size*/) override {}
  absl::Status Finish() override { return absl::OkStatus(); }
};

class OwnSink final : public reaxis::Sink {
 public:
  Access access() const override { return Access::kSequential; }
  absl::Status Begin(std::span<const reaxis::OutputSpec> outputs) override {
    Expect(outputs[0] == reaxis::OutputSpec{.name = "result", .spec = {DType::kUint8, {2, 3}}});
    return absl::OkStatus();
  }
  std::span<std::byte> memory(int /*output*/) override { return {}; }
  absl::Status Write(int /*output*/, Index /*offset*/, const reaxis::SharedBytes& data) override {
    for (const std::byte byte : data.bytes) values.push_back(std::to_integer<int>(byte));
    return absl::OkStatus();
  }

  std::vector<int> values;
};

void CheckTensors() {
  using enum DType;
  int number = 0;
  for (const DType dtype :
       {kBool, kInt8, kInt16, kInt32, kInt64, kUint8, kUint16, kUint32, kUint64, kFloat16,
        kBfloat16, kFloat32, kFloat64, kComplex64, kComplex128, kFloat8E4m3fn, kFloat8E5m2}) {
    Expect(static_cast<int>(dtype) == number++);
    Expect(reaxis::ParseDType(reaxis::DTypeName(dtype)).value() == dtype);
  }
  static_assert(reaxis::kMaxRank >= 32);
  Expect(reaxis::ElementSize(kBfloat16) == 2);
  Expect(reaxis::ByteSize({.dtype = kFloat64, .shape = reaxis::Shape{2, 3}}).value() == 48);
  Expect(!reaxis::Version().empty());
}

void CheckRuns(reaxis::Transformer& transformer) {
  const std::array<std::uint8_t, 2> mask = {0, 1};
  const std::array inputs = {
      reaxis::Input{.name = "",
                    .spec = {DType::kInt16, {2, 3}},
                    .store = std::make_shared<OwnStore>(),
                    .column_major = true,
                    .big_endian = true},
      reaxis::Input::FromBytes({DType::kBool, {2}}, std::as_bytes(std::span(mask)), "m")};

  const char* chain = "reduce([sum,max], mask=@m)";
  const std::vector<reaxis::Tensor> results = transformer.Apply(chain, inputs).value();
  Expect(results[0].name == "sum" && results[0].values<std::int64_t>()[0] == 15);
  Expect(results[1].spec.dtype == DType::kInt16 && results[1].data.bytes.size() == 2);

  const reaxis::Description plan = transformer.Describe(chain, inputs, Access::kMemory).value();
  Expect(plan.outputs.size() == 2 && !plan.plan.empty() && plan.passes > 0 && plan.work > 0);
  Expect(plan.bytes_moved > 0 && plan.memory_bytes >= 0 && plan.spill_bytes == 0);

  OwnSink sink;
  const reaxis::RunOptions options{.interrupt = [] { return absl::OkStatus(); },
                                   .progress = [](double done) { Expect(done <= 1); }};
  Expect(transformer.Run("cast(uint8)", std::span(inputs).first(1), sink, options).ok());
  Expect(sink.values == std::vector{1, 2, 3, 4, 5, 6});
  Expect(absl::IsInvalidArgument(transformer.Apply("permute(7)", inputs).status()));
}

void CheckClient(const char* address) {
  const reaxis::ClientOptions options{.addresses = {address},
                                      .tls = false,
                                      .tls_ca_file = "",
                                      .tls_cert_file = "",
                                      .tls_key_file = "",
                                      .token = "",
                                      .timeout = std::chrono::minutes(2),
                                      .retries = 1};
  const std::unique_ptr<reaxis::Client> client = reaxis::Client::Create(options).value();
  Expect(client->CheckHealth().ok());
  const reaxis::ServerInfo info = client->GetServerInfo().value();
  Expect(!info.version.empty() && !info.instruction_set.empty() && info.threads > 0);
  Expect(info.memory_limit > 0 && info.spill_limit > 0 && info.max_output > 0);
  Expect(info.max_work > 0 && info.max_calls > 0);
  CheckRuns(*client);
}

}  // namespace

int main(int argc, char** argv) {
  Expect(argc == 2);
  CheckTensors();
  reaxis::Engine engine(reaxis::EngineOptions{
      .threads = 2, .memory_limit = 1 << 20, .spill_dir = ".", .spill_limit = 1 << 20});
  CheckRuns(engine);
  CheckClient(argv[1]);
  std::cout << "all holds";
}
