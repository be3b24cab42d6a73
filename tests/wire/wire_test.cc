#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/ops/chain_text.h"
#include "tests/support/random_chain.h"
#include "tests/wire/step_messages.h"
#include "wire/address.h"
#include "wire/grpc_types.h"
#include "wire/reply.h"
#include "wire/request.h"
#include "wire/steps.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using ::testing::HasSubstr;

// Each byte is a piece of its own: the worst that a transport can do to a message.
Rope Shredded(const std::string& bytes) {
  Rope rope;
  for (const char byte : bytes) rope.Append(std::string(1, byte));
  return rope;
}

absl::StatusOr<Request> Decode(Method method, const Rope& message) {
  BufferPool pool(0);
  return DecodeRequest(method, message, pool);
}

std::string ErrorOf(const v1::TransformRequest& request) {
  const absl::Status status = Decode(Method::kDescribe, Rope(request.SerializeAsString())).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

TEST(StepsTest, TextToTypedStepsToTextIsTheIdentity) {
  testing::Random random(1);
  std::set<int> kinds;
  for (int i = 0; i < 2000; ++i) {
    const Chain drawn = testing::RandomCase(random, 24, 5).chain;
    const std::string text = ToText(drawn);
    const absl::StatusOr<Chain> parsed = ParseChain(text);
    ASSERT_TRUE(parsed.ok()) << text;
    for (const Step* step : AllSteps(*parsed)) {
      const std::optional<v1::Step> message = ToProto(*step);
      if (!message) continue;
      v1::TransformRequest request;
      kinds.insert((*request.add_steps() = *message).kind_case());
      const absl::StatusOr<Request> decoded =
          Decode(Method::kDescribe, Rope(request.SerializeAsString()));
      ASSERT_TRUE(decoded.ok()) << ToText(*step) << ": " << decoded.status();
      ASSERT_TRUE(decoded->chain->statements == ChainOf({*step}).statements) << ToText(*step);
      if (step->name() != step->definition().name) continue;
      ASSERT_EQ(ToText(*decoded->chain), ToText(*step));
    }
  }
  EXPECT_EQ(std::ssize(kinds), v1::Step::descriptor()->field_count());
}

TEST(StepsTest, TheProtocolHasEachParameterAndWordOfTheTableAndNoOther) {
  EXPECT_EQ(std::ssize(AllStepDefinitions()), v1::Step::descriptor()->field_count());
  for (const StepDefinition& definition : AllStepDefinitions()) {
    SCOPED_TRACE(definition.name);
    const auto* kind = v1::Step::descriptor()->FindFieldByName(std::string(definition.name));
    ASSERT_NE(kind, nullptr);
    int fields = 0;
    for (const Parameter& parameter : definition.parameters) {
      for (const auto* field : FieldsOf(*kind->message_type(), parameter)) {
        ++fields;
        if (parameter.choices.empty()) continue;
        std::set<std::string> words;
        if (const auto* word = std::get_if<std::string>(&parameter.fallback)) words.insert(*word);
        const auto& values = *field->enum_type();
        for (int i = 1; i < values.value_count(); ++i) {
          const std::size_t prefix = values.value(0)->name().rfind('_') + 1;
          words.insert(absl::AsciiStrToLower(values.value(i)->name().substr(prefix)));
        }
        EXPECT_THAT(words, ::testing::UnorderedElementsAreArray(parameter.choices));
      }
    }
    EXPECT_EQ(fields, kind->message_type()->field_count());
  }
}

TEST(StepsTest, AFieldThatIsLeftOutHasTheDefaultOfTheText) {
  for (const StepDefinition& definition : AllStepDefinitions()) {
    Step defaults(definition);
    for (const Parameter& parameter : definition.parameters) {
      if (parameter.passing != Parameter::Passing::kRequired) continue;
      if (parameter.type == Parameter::Type::kWord) {
        defaults.Set(parameter.name, Cat(parameter.choices[0]));
      }
      if (parameter.type == Parameter::Type::kDType) defaults.Set(parameter.name, DType::kInt8);
      if (parameter.type == Parameter::Type::kExpression) {
        defaults.Set(parameter.name, Term{.text = "x"});
      }
      if (parameter.type == Parameter::Type::kInteger) defaults.Set(parameter.name, 1);
    }
    const absl::StatusOr<Step> read = FromProto(*ToProto(defaults));
    ASSERT_TRUE(read.ok()) << definition.name << ": " << read.status();
    for (const Parameter& parameter : definition.parameters) {
      if (parameter.passing == Parameter::Passing::kRequired) continue;
      EXPECT_TRUE((*read)[parameter.name] == parameter.fallback)
          << definition.name << " " << parameter.name;
    }
  }
}

TEST(TypesTest, TheProtocolAndTheCoreHaveTheSameDTypes) {
  EXPECT_EQ(std::ssize(AllDTypes()) + 1, v1::Dtype_descriptor()->value_count());
  for (const DType dtype : AllDTypes()) EXPECT_EQ(*FromProto(ToProto(dtype)), dtype);
}

TEST(RequestTest, GeneratedCodeReadsOurMessages) {
  const Input inputs[] = {{.spec = {DType::kInt16, {1, 2}}}, {"m", {DType::kBool, {300}}}};
  const Rope data[] = {Rope(std::string("abcd")), Rope()};
  v1::TransformStreamRequest message;
  ASSERT_TRUE(message.ParseFromString(
      EncodeRequest(Method::kTransformStream, "permute()", inputs, data).ToString()));
  EXPECT_EQ(message.request().chain(), "permute()");
  ASSERT_EQ(message.request().inputs_size(), 2);
  EXPECT_EQ(message.request().inputs(0).data(), "abcd");
  EXPECT_EQ(message.request().inputs(1).name(), "m");
  EXPECT_EQ(*GetSpec(message.request().inputs(1)), inputs[1].spec);

  ASSERT_TRUE(message.ParseFromString(EncodeInputChunk({1, data[0]}).ToString()));
  EXPECT_EQ(message.chunk().input(), 1);
  EXPECT_EQ(message.chunk().data(), "abcd");
}

TEST(RequestTest, ChunksMayBeEncodedInAnyWayThatProtobufAllows) {
  // Messages that follow each other merge, and of two values the last wins.
  std::string bytes;
  for (const char* data : {"old", "new"}) {
    v1::TransformStreamRequest part;
    part.mutable_chunk()->set_data(data);
    bytes += part.SerializeAsString();
  }
  v1::TransformStreamRequest last;
  last.mutable_chunk()->set_input(300);
  const absl::StatusOr<InputChunk> chunk =
      DecodeInputChunk(Shredded(bytes + last.SerializeAsString()));
  ASSERT_TRUE(chunk.ok()) << chunk.status();
  EXPECT_EQ(chunk->input, 300);
  EXPECT_EQ(chunk->data.ToString(), "new");
}

TEST(RequestTest, EveryCutOfAMessageIsRefused) {
  const Input input{.spec = {DType::kUint8, {200}}};
  const Rope data(std::string(200, 'x'));
  const std::string whole =
      EncodeRequest(Method::kTransformStream, "permute()", {&input, 1}, {&data, 1}).ToString();
  EXPECT_TRUE(Decode(Method::kTransformStream, Shredded(whole)).ok());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(Decode(Method::kTransformStream, Shredded(whole.substr(0, size))).ok());
  }
}

TEST(RequestTest, HoldsToItsLimitsExactly) {
  v1::TransformRequest request;
  for (std::size_t i = 0; i < kMaxInputs; ++i) request.add_inputs()->set_dtype(v1::DTYPE_BOOL);
  for (std::size_t i = 0; i < kMaxSteps; ++i) request.add_steps()->mutable_permute();
  EXPECT_TRUE(Decode(Method::kDescribe, Rope(request.SerializeAsString())).ok());

  v1::TransformRequest more = request;
  more.add_inputs();
  EXPECT_THAT(ErrorOf(more), HasSubstr("at most 1024 inputs"));
  more = request;
  more.add_steps();
  EXPECT_THAT(ErrorOf(more), HasSubstr("at most 64 steps"));
  more = request;
  more.mutable_inputs(0)->set_name(std::string(kMaxStructureBytes, 'x'));
  EXPECT_THAT(ErrorOf(more), HasSubstr("256 KiB"));
}

TEST(ReplyTest, GeneratedCodeReadsOurChunks) {
  const OutputChunk chunk{2, Index{5} << 32, Rope(std::string("abc"))};
  v1::TransformResponse response;
  ASSERT_TRUE(response.ParseFromString(EncodeOutputChunk(chunk).ToString()));
  EXPECT_EQ(response.chunk().output(), 2);
  EXPECT_EQ(response.chunk().offset(), chunk.offset);
  EXPECT_EQ(response.chunk().data(), "abc");
}

TEST(ReplyTest, FieldsOfANewerServerArePassedOver) {
  v1::TransformResponse response;
  v1::OutputChunk& sent = *response.mutable_chunk();
  sent.set_offset(7);
  sent.set_data("abc");
  sent.GetReflection()->MutableUnknownFields(&sent)->AddFixed64(99, 1);
  response.GetReflection()->MutableUnknownFields(&response)->AddLengthDelimited(99, "new");
  const absl::StatusOr<Reply> reply = DecodeReply(Shredded(response.SerializeAsString()));
  ASSERT_TRUE(reply.ok()) << reply.status();
  EXPECT_EQ(std::get<OutputChunk>(*reply).offset, 7);
  EXPECT_EQ(std::get<OutputChunk>(*reply).data.ToString(), "abc");
}

TEST(PayloadTest, IsNeverCopiedOnItsWayThroughGrpcsBuffers) {
  const Rope payload(std::string(kChunkBytes, 'x'));
  const std::byte* const address = payload.pieces()[0].bytes.data();

  const absl::StatusOr<InputChunk> up =
      DecodeInputChunk(FromGrpc(ToGrpc(EncodeInputChunk({0, payload}))));
  ASSERT_EQ(up->data.pieces().size(), 1);
  EXPECT_EQ(up->data.pieces()[0].bytes.data(), address);

  const absl::StatusOr<Reply> down =
      DecodeReply(FromGrpc(ToGrpc(EncodeOutputChunk({0, 0, payload}))));
  EXPECT_EQ(std::get<OutputChunk>(*down).data.pieces()[0].bytes.data(), address);
}

// gRPC may crash if the last reference to a slice is dropped anywhere but in a ByteBuffer.
TEST(PayloadTest, IsFreedOnlyWithTheBufferThatItCameIn) {
  std::string bytes(kChunkBytes, 'x');
  bool freed = false;
  grpc::ByteBuffer buffer;
  {
    const grpc::Slice slice(
        bytes.data(), bytes.size(), [](void* flag) { *static_cast<bool*>(flag) = true; }, &freed);
    grpc::ByteBuffer(&slice, 1).Swap(&buffer);
  }
  Rope message = FromGrpc(std::move(buffer));
  EXPECT_FALSE(buffer.Valid());  // NOLINT(bugprone-use-after-move): the rope must have taken it.
  message.Skip(kChunkBytes - 1);
  EXPECT_FALSE(freed);
  message.Skip(1);
  EXPECT_TRUE(freed);
}

TEST(StatusTest, TextIsEscapedAndCut) {
  const grpc::Status status = ToGrpc(absl::InvalidArgumentError(std::string(5000, '\n')));
  EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_LT(status.error_message().size(), 1024);
  EXPECT_EQ(status.error_message().find('\n'), std::string::npos);
}

TEST(AddressTest, PrintsAsItWasWritten) {
  for (const char* text : {"localhost:0", "a-b.example:65535", "[::1]:80", "unix:/a/b", "unix:b"}) {
    const absl::StatusOr<Address> address = Address::Parse(text);
    ASSERT_TRUE(address.ok()) << text;
    EXPECT_EQ(ToText(*address), text);
  }
  EXPECT_EQ(Address::Parse("unix:///a")->path, "/a");
}

TEST(AddressTest, RefusesWhatIsNoAddress) {
  for (const char* text : {"", "host", ":80", "host:", "host:65536", "host:-1", "::1:80", "a b:80",
                           "http://host:80", "unix:"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Address::Parse(text).status())) << text;
  }
  EXPECT_FALSE(Address::Parse("unix:" + std::string(200, 'a')).ok());
}

TEST(AddressTest, KnowsLoopback) {
  for (const char* text :
       {"127.9.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1", "LocalHost:1", "unix:s"}) {
    EXPECT_TRUE(Address::Parse(text)->IsLoopback()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "localhost.example:1"}) {
    EXPECT_FALSE(Address::Parse(text)->IsLoopback()) << text;
  }
}

}  // namespace
}  // namespace reaxis::wire
