// The C++ client against real servers.

#include "reaxis/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "absl/strings/str_split.h"
#include "client/cpp/column_major.h"
#include "client/cpp/connection.h"
#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"
#include "reaxis/engine.h"
#include "reaxis/version.h"
#include "tests/server/process.h"
#include "tests/support/checked_run.h"
#include "tests/support/random_chain.h"
#include "wire/reply.h"
#include "wire/request.h"

namespace reaxis::testing {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using ::testing::HasSubstr;
using Results = absl::StatusOr<std::vector<Tensor>>;

std::unique_ptr<Client> Connect(const std::string& addresses, ClientOptions options = {}) {
  options.addresses = {addresses};
  return Client::Create(options).value();
}

Input InputOf(const Tensor& tensor) {
  return Input::FromBytes(tensor.spec, tensor.data.bytes, tensor.name);
}

::testing::AssertionResult Same(const Results& actual, const Results& expected) {
  if (!actual.ok()) return ::testing::AssertionFailure() << actual.status();
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a.name == b.name && a.spec == b.spec &&
           wire::Rope(a.data).ToString() == wire::Rope(b.data).ToString();
  };
  if (std::ranges::equal(*actual, expected.value(), same)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the results differ";
}

// Sends every input that may be streamed in chunks of one size, which Client never does.
Results RunInChunks(client::Connection& connection, const Case& drawn, Index chunk_size) {
  const std::string chain = ToText(drawn.chain);
  std::vector<Input> inputs;
  std::vector<wire::Rope> inline_data;
  for (const Tensor& tensor : drawn.inputs) {
    inputs.push_back(InputOf(tensor));
    const bool gives_axes = chain.find("permute(@" + tensor.name) != std::string::npos;
    inline_data.emplace_back(gives_axes ? tensor.data : SharedBytes{});
  }
  constexpr wire::Method kMethod = wire::Method::kTransformStream;
  const client::CallTerms terms;
  const auto call = connection.Start(wire::MethodPath(kMethod), terms);
  REAXIS_RETURN_IF_ERROR(call->Write(wire::EncodeRequest(kMethod, chain, inputs, inline_data)));
  for (int i = 0; i < std::ssize(inputs); ++i) {
    for (wire::Rope rest(drawn.inputs[i].data); inline_data[i].empty() && !rest.empty();) {
      REAXIS_RETURN_IF_ERROR(
          call->Write(wire::EncodeInputChunk({i, rest.Take(std::min(rest.size(), chunk_size))})));
    }
  }
  REAXIS_RETURN_IF_ERROR(call->Close());
  MemorySink sink;
  while (true) {
    REAXIS_ASSIGN_OR_RETURN(const std::optional<wire::Rope> message, call->Read());
    if (!message) return sink.tensors();
    REAXIS_ASSIGN_OR_RETURN(wire::Reply reply, wire::DecodeReply(*message));
    if (const auto* header = std::get_if<wire::Header>(&reply)) {
      REAXIS_RETURN_IF_ERROR(sink.Begin(header->outputs));
    } else if (auto* chunk = std::get_if<wire::OutputChunk>(&reply)) {
      chunk->data.Read(sink.memory(chunk->output).subspan(chunk->offset, chunk->data.size()));
    }
  }
}

// Zeros, but for a last byte of 7, that can be read only once.
class Pipe final : public Store {
 public:
  explicit Pipe(Index size) : size_(size) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    EXPECT_GE(offset, std::exchange(position_, offset + std::ssize(into)));
    std::memset(into.data(), 0, into.size());
    if (position_ == size_) into.back() = std::byte{7};
    return absl::OkStatus();
  }

 private:
  const Index size_;
  Index position_ = 0;
};

Input PipeOf(const Shape& shape) {
  return {.spec = {DType::kUint8, shape}, .store = std::make_shared<Pipe>(ElementCount(shape))};
}

class ClientTest : public ::testing::Test {
 protected:
  Server& Start(const Words& flags = {}) { return servers_.emplace_back(flags); }

  // A server that was not killed must end well, which under a sanitizer means without a report.
  void TearDown() override {
    for (Server& server : servers_) {
      if (&server != killed_) {
        EXPECT_EQ(server.process().Terminate(), 0) << server.Log();
      }
    }
  }

  void Kill(Server& server) {
    killed_ = &server;
    server.process().Kill();
  }

  Results Local(std::string_view chain, std::span<const Tensor> inputs) {
    return CheckedRun(engine_, chain, inputs);
  }

  Random random_{1};
  // More than a connection's buffers hold, so a call cannot end before the client has read it.
  const Tensor large_ = RandomBits(random_, {DType::kFloat32, {2048, 2560}});
  const Input large_input_ = InputOf(large_);

 private:
  Engine engine_;
  std::deque<Server> servers_;
  const Server* killed_ = nullptr;
};

TEST_F(ClientTest, RandomChainsGiveTheLocalBitsForAnyChunkSizeAndMemoryLimit) {
  for (const char* limit : {"1GiB", "64KiB"}) {
    const std::string address = Start({"--memory-limit", limit, "--threads", "3"}).address();
    const auto client = Connect(address);
    const auto connection = client::Connection::Open(*wire::Address::Parse(address), {});
    for (int i = 0; i < 200; ++i) {
      const Index elements = random_.Pick<Index>({40, 1000, 40'000});
      const Case drawn = RandomCase(random_, elements, 4);
      const Index chunk_size = random_.Between(1, elements) / random_.Pick({1, 8}) + elements / 64;
      SCOPED_TRACE(Cat(drawn, " under ", limit, " in chunks of ", chunk_size));
      const Results local = Local(ToText(drawn.chain), drawn.inputs);
      ASSERT_TRUE(Same(CheckedRun(*client, ToText(drawn.chain), drawn.inputs), local));
      ASSERT_TRUE(Same(RunInChunks(*connection, drawn, std::max<Index>(chunk_size, 1)), local));
    }
  }
}

TEST_F(ClientTest, StreamsFromEveryKindOfStoreToEveryKindOfSink) {
  const auto client = Connect(Start().address());
  const std::string chain = "stack(@y) | permute(@p) | reduce([max,argmax], axes=[1])";
  for (const Index rows : {10, 500}) {
    const Tensor inputs[] = {RandomValues(random_, {DType::kFloat32, {rows, 1001}}),
                             MakeTensor(DType::kInt32, {3}, {2, 0, 1}, "p"),
                             RandomValues(random_, {DType::kFloat32, {rows, 1001}}, "y")};
    const Results local = Local(chain, inputs);
    for (const Access store : kAllAccesses) {
      for (const Access sink : kAllAccesses) {
        const bool odd = store == sink;
        const Route route{{{store, odd, odd}, {}, {store, false, !odd}}, sink};
        EXPECT_TRUE(Same(CheckedRun(*client, chain, inputs, route), local)) << ToText(route);
      }
    }
  }
}

// Small boxes make small tensors take every route that large ones do, the spill among them.
TEST(ColumnMajorTest, GivesRowMajorOrderFromEveryKindOfStore) {
  class Stored final : public Store {
   public:
    Stored(Access access, SharedBytes data) : access_(access), memory_(std::move(data)) {}

    Access access() const override { return access_; }
    Index size() const override { return memory_.size(); }
    SharedBytes memory() const override { return memory_.memory(); }
    absl::Status Read(Index offset, std::span<std::byte> into) override {
      const Index earlier = std::exchange(position_, offset + std::ssize(into));
      EXPECT_TRUE(access_ != Access::kSequential || offset == earlier);
      return memory_.Read(offset, into);
    }

   private:
    const Access access_;
    MemoryStore memory_;
    Index position_ = 0;
  };

  Random random(1);
  Engine engine;
  BufferPool pool(0);
  for (int i = 0; i < 150; ++i) {
    Shape shape(random.Between(2, 4));
    for (Index& extent : shape) extent = random.Between(1, 9);
    shape[random.Between(0, std::ssize(shape) - 1)] *= random.Pick({1, 1, 1000});
    const DType dtype = random.Pick({DType::kUint8, DType::kFloat32, DType::kComplex128});
    if (ElementCount(shape) > 50'000) continue;
    const Tensor x = RandomBits(random, {dtype, shape});
    const Tensor stored = CheckedRun(engine, "permute()", {&x, 1}).value().at(0);
    const Index box_bytes = DataBytes(x.spec) / random.Pick({1, 2, 3, 7, 30});
    for (const Access access : kAllAccesses) {
      const Input input{.spec = x.spec, .store = std::make_shared<Stored>(access, stored.data)};
      wire::Rope read;
      const auto take = [&](const SharedBytes& piece) {
        read.Append(piece);
        return absl::OkStatus();
      };
      ASSERT_TRUE(client::ReadColumnMajor(input, pool, {}, take, box_bytes).ok());
      ASSERT_TRUE(read.ToString() == wire::Rope(x.data).ToString())
          << Cat(x.spec, " in boxes of ", box_bytes);
    }
  }
}

TEST_F(ClientTest, MaxAndArgmaxPastTwoGibibytes) {
  constexpr Index kSize = (Index{1} << 31) + 1;
  const Input input = PipeOf({kSize});
  const Results results = Connect(Start({"--memory-limit=64MiB", "--spill-limit=0"}).address())
                              ->Apply("reduce([max,argmax])", {&input, 1});
  ASSERT_TRUE(results.ok()) << results.status();
  EXPECT_EQ(results->at(0).values<std::uint8_t>()[0], 7);
  EXPECT_EQ(results->at(1).values<Index>()[0], kSize - 1);
}

TEST_F(ClientTest, DescribesAndReportsOnTheServer) {
  const auto client = Connect(Start({"--threads=3", "--max-work=1000"}).address());
  EXPECT_TRUE(client->CheckHealth().ok());
  const ServerInfo info = client->GetServerInfo().value();
  EXPECT_EQ(info.version, Version());
  EXPECT_EQ(info.threads, 3);

  const Tensor axes = MakeTensor(DType::kInt8, {2}, {1, 0}, "p");
  Input inputs[] = {{.spec = {DType::kInt16, {2, 30}}}, InputOf(axes)};
  const auto describe = [&] { return client->Describe("permute(@p)", inputs, Access::kMemory); };
  EXPECT_EQ(describe().value().outputs.at(0).spec, (TensorSpec{DType::kInt16, {30, 2}}));
  inputs[0].spec.shape = {2, 3000};
  EXPECT_TRUE(absl::IsResourceExhausted(describe().status()));

  const absl::Status refused = client->Apply("permute(0,2)", {&large_input_, 1}).status();
  EXPECT_TRUE(absl::IsInvalidArgument(refused));
  EXPECT_THAT(refused.ToString(), HasSubstr("step 1 (permute): axis 2 is out of range"));
}

TEST_F(ClientTest, RunsAndDescribesAPipelineAndReportsOnTheCall) {
  const std::filesystem::path folder = ::testing::TempDir() + Cat("pipelines-", ::getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "turn.chain") << "permute()";
  const auto client = Connect(Start({"--pipelines", folder}).address());
  std::filesystem::remove_all(folder);
  EXPECT_EQ(client->GetServerInfo()->pipelines.at(0).chain, "permute()");

  CallReport report;
  const RemoteCall call{.pipeline = "turn", .request_id = "order-17", .report = &report};
  for (const Tensor& tensor : {RandomBits(random_, {DType::kInt16, {3, 5}}), large_}) {
    const Input input = InputOf(tensor);
    const Results expected = Local("permute()", {&tensor, 1});
    EXPECT_EQ(client->DescribeCall(call, {&input, 1})->outputs.at(0).spec, expected->at(0).spec);
    EXPECT_TRUE(Same(client->ApplyCall(call, {&input, 1}), expected));
    EXPECT_EQ(report.request_id, "order-17");
    EXPECT_GT(report.timings.compute.count(), 0);
  }
  const Results refused =
      client->ApplyCall({.pipeline = "x", .report = &report}, {&large_input_, 1});
  EXPECT_TRUE(absl::IsInvalidArgument(refused.status()));
  EXPECT_EQ(report.request_id.size(), 16);
}

TEST_F(ClientTest, ASmallCallWithLargeResultsIsRefusedByApplyOnlyOnce) {
  Server& server = Start();
  const auto client = Connect(server.address());
  const Tensor tensor = RandomBits(random_, {DType::kUint8, {1024}});
  const Input input = InputOf(tensor);
  for (const char* chain : {"repeat('a -> 5000 a')", "repeat('a -> 5000 a')", "permute()"}) {
    EXPECT_TRUE(Same(client->Apply(chain, {&input, 1}), Local(chain, {&tensor, 1})));
  }
  ASSERT_EQ(server.process().Terminate(), 0);
  const std::vector<std::string> lines = absl::StrSplit(server.Log(), '\n');
  EXPECT_THAT(lines, ::testing::Contains(HasSubstr("Apply")).Times(2));
}

TEST_F(ClientTest, StartsOverWhenTheServerRestartsInTheUploadOrTheDownload) {
  for (const double moment : {0.2, 0.55}) {
    std::optional<Server> server(std::in_place);
    const std::string address = server->address();
    int restarts = 0;
    const RunOptions options{.progress = [&](double done) {
      if (done > moment && restarts++ == 0) server.emplace(Words{"--listen", address});
    }};
    MemorySink sink;
    const absl::Status status =
        Connect(address)->Run("permute()", {&large_input_, 1}, sink, options);
    ASSERT_TRUE(status.ok()) << status;
    EXPECT_TRUE(Same(sink.tensors(), Local("permute()", {&large_, 1})));
    EXPECT_EQ(server->process().Terminate(), 0);
    EXPECT_THAT(server->Log(), HasSubstr("code=OK"));
  }
}

TEST_F(ClientTest, DoesNotStartOverOnceAPipeHasBeenRead) {
  Server& server = Start();
  const Input input = PipeOf({100 << 20});
  MemorySink sink;
  const RunOptions options{.progress = [&](double) { Kill(server); }};
  EXPECT_TRUE(absl::IsUnavailable(
      Connect(server.address())->Run("reduce(sum)", {&input, 1}, sink, options)));
}

TEST_F(ClientTest, RetriesABusyServerEvenFromAPipe) {
  Server& server = Start({"--memory-limit=64MiB", "--queue-timeout=10ms"});
  // Memory holds this or the large tensor, but not both.
  const Input input = PipeOf({4096, 5120});
  std::future<Results> second;
  const RunOptions hold_memory{.progress = [&](double) {
    if (second.valid()) return;
    second = std::async(std::launch::async, [&] {
      return Connect(server.address(), {.retries = 20})->Apply("permute()", {&input, 1});
    });
    while (server.Log().find("RESOURCE_EXHAUSTED") == std::string::npos &&
           second.wait_for(5ms) == std::future_status::timeout) {
    }
  }};
  MemorySink sink;
  EXPECT_TRUE(
      Connect(server.address())->Run("permute()", {&large_input_, 1}, sink, hold_memory).ok());
  EXPECT_EQ(second.get().value().at(0).values<std::uint8_t>().back(), 7);
  EXPECT_THAT(server.Log(), HasSubstr("RESOURCE_EXHAUSTED"));
}

TEST_F(ClientTest, ATimeoutOrAnInterruptEndsAWait) {
  const std::string address = Start().address();
  const Input input = PipeOf({1});
  const char* endless = "repeat('i -> i 400000 2000000') | reduce(logsumexp)";
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      Connect(address, {.timeout = 100ms})->Apply(endless, {&input, 1}).status()));

  const Input again = PipeOf({1});
  MemorySink sink;
  const RunOptions options{.interrupt = [asked = 0]() mutable {
    return ++asked < 8 ? absl::OkStatus() : Invalid("no");
  }};
  EXPECT_EQ(Connect(address)->Run(endless, {&again, 1}, sink, options), Invalid("no"));
}

TEST_F(ClientTest, AnInterruptEndsAWriteToAFrozenServer) {
  const std::string socket = Cat("unix:", ::testing::TempDir(), "reaxis-frozen-", ::getpid());
  for (const std::string& listen : Words{"127.0.0.1:0", socket}) {
    // The window is wider than the socket's buffers, so it is the socket that holds the write up.
    Server server({"--listen", listen, "--receive-window=64MiB", "--memory-limit=4GiB"});
    const Input input = PipeOf({Index{1} << 30});
    std::chrono::steady_clock::time_point last_progress =
        std::chrono::steady_clock::time_point::max() - 1s;
    const RunOptions options{.interrupt =
                                 [&] {
                                   const bool blocked =
                                       std::chrono::steady_clock::now() > last_progress + 300ms;
                                   return blocked ? Invalid("no") : absl::OkStatus();
                                 },
                             .progress =
                                 [&](double done) {
                                   if (done < 0.05) return;
                                   server.process().Freeze();
                                   last_progress = std::chrono::steady_clock::now();
                                 }};
    MemorySink sink;
    EXPECT_EQ(Connect(server.address())->Run("reduce(max)", {&input, 1}, sink, options),
              Invalid("no"));
  }
  ::unlink(socket.c_str() + std::strlen("unix:"));
}

TEST_F(ClientTest, NamesAServerThatIsNotThere) {
  Server& server = Start();
  Kill(server);
  const absl::Status status = Connect(server.address(), {.retries = 1})->CheckHealth();
  EXPECT_TRUE(absl::IsUnavailable(status));
  EXPECT_THAT(status.ToString(), HasSubstr(server.address()));
}

TEST_F(ClientTest, EveryCallSurvivesOneReplicaKilledAndOneDrained) {
  Server* const replicas[] = {&Start(), &Start(), &Start()};
  const auto client = Connect(
      Cat(replicas[0]->address(), ",", replicas[1]->address(), ",", replicas[2]->address()));
  std::atomic<int> calls = 0;
  std::atomic<bool> done = false;
  std::vector<std::jthread> callers;
  for (const Index rows : {1, 10, 100, 300, 1000, 1200}) {
    const Tensor x = RandomBits(random_, {DType::kFloat32, {rows, 1000}});
    callers.emplace_back([&, x, expected = Local("permute()", {&x, 1})] {
      for (const Input input = InputOf(x); !done; ++calls) {
        EXPECT_TRUE(Same(client->Apply("permute()", {&input, 1}), expected));
      }
    });
  }
  const auto let_calls_pass = [&] {
    for (const int goal = calls + 200; calls < goal;) std::this_thread::sleep_for(5ms);
  };
  let_calls_pass();
  for (const Server* replica : replicas) EXPECT_THAT(replica->Log(), HasSubstr("code=OK"));
  Kill(*replicas[0]);
  let_calls_pass();
  EXPECT_EQ(replicas[1]->process().Terminate(), 0);
  let_calls_pass();
  done = true;
}

TEST(ClientOptionsTest, MistakesAreRefusedAtOnce) {
  const Words one = {"unix:unused"};
  const ClientOptions mistakes[] = {{},
                                    {.addresses = {"localhost"}},
                                    {.addresses = one, .tls_ca_file = "/nonexistent"},
                                    {.addresses = one, .tls_ca_file = "/dev/null"},
                                    {.addresses = one, .tls_key_file = "alone.pem"},
                                    {.addresses = one, .token = "two\nlines"},
                                    {.addresses = one, .retries = -1}};
  for (const ClientOptions& options : mistakes) {
    EXPECT_TRUE(absl::IsInvalidArgument(Client::Create(options).status()));
  }
}

}  // namespace
}  // namespace reaxis::testing
