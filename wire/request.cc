#include "wire/request.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"
#include "core/tensor/dtype.h"
#include "wire/fields.h"
#include "wire/steps.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using google::protobuf::FieldDescriptor;
using StreamRequest = v1::TransformStreamRequest;

// An empty message takes two bytes on the wire, and about 128 once parsed and turned into a step.
constexpr Index kStructureExpansion = 64;

absl::Status UnknownField(std::string_view type, int number) {
  return Invalid(type, " has a field ", number,
                 " that this server does not know; is the client newer than the server?");
}

absl::Status RefuseUnknownFields(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return UnknownField(Cat(message.GetDescriptor()->name()), unknown.field(0).number());
  }
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      REAXIS_RETURN_IF_ERROR(RefuseUnknownFields(
          field->is_repeated() ? reflection.GetRepeatedMessage(message, field, i)
                               : reflection.GetMessage(message, field)));
    }
  }
  return absl::OkStatus();
}

// Walks one message, and fails once too much of it has proved to be something other than data.
class Scanner {
 public:
  // The caller goes on to scan the field's body, or to keep it as data or as structure.
  absl::StatusOr<Field> Next(Rope& message) {
    const Index before = message.size();
    REAXIS_ASSIGN_OR_RETURN(Field field, TakeField(message));
    REAXIS_RETURN_IF_ERROR(Count(before - message.size() - field.body.size()));
    return field;
  }

  absl::Status KeepStructure(const Field& field, std::string& structure) {
    REAXIS_RETURN_IF_ERROR(Count(field.body.size()));
    AppendField(field, structure);
    return absl::OkStatus();
  }

  // Puts field `number` of `message`, of which the last wins, in `data`, and keeps the others.
  absl::Status DetachData(Rope message, int number, Rope& data, std::string& structure) {
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, Next(message));
      if (field.Is(number, WireType::kBytes)) {
        data = std::move(field.body);
      } else {
        REAXIS_RETURN_IF_ERROR(KeepStructure(field, structure));
      }
    }
    return absl::OkStatus();
  }

  // Passes the part of a TransformStreamRequest to `scan`: several times, if it is written in
  // pieces that protobuf would merge.
  absl::Status Unwrap(Rope message, int part, absl::FunctionRef<absl::Status(Rope)> scan) {
    const auto out_of_order = [part] {
      return Invalid(part == StreamRequest::kRequestFieldNumber
                         ? "the first message of a stream must be a request"
                         : "every message after the request must be a chunk");
    };
    if (message.empty()) return out_of_order();
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, Next(message));
      if (!field.Is(StreamRequest::kRequestFieldNumber, WireType::kBytes) &&
          !field.Is(StreamRequest::kChunkFieldNumber, WireType::kBytes)) {
        return UnknownField("TransformStreamRequest", field.number);
      }
      if (field.number != part) return out_of_order();
      REAXIS_RETURN_IF_ERROR(scan(std::move(field.body)));
    }
    return absl::OkStatus();
  }

  Index structure_bytes() const { return structure_bytes_; }

 private:
  absl::Status Count(Index bytes) {
    structure_bytes_ += bytes;
    if (structure_bytes_ <= kMaxStructureBytes) return absl::OkStatus();
    return Invalid("the message holds more than ", FormatBytes(kMaxStructureBytes),
                   " beside its tensors' data");
  }

  Index structure_bytes_ = 0;
};

// A request with its inputs' data taken out.
struct SplitRequest {
  std::string structure;
  std::vector<Rope> data;
  std::size_t steps = 0;
};

absl::Status Split(Scanner& scanner, Rope message, SplitRequest& split) {
  while (!message.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Field field, scanner.Next(message));
    if (field.Is(v1::TransformRequest::kInputsFieldNumber, WireType::kBytes)) {
      if (split.data.size() == kMaxInputs) {
        return Invalid("a request has at most ", kMaxInputs, " inputs");
      }
      std::string tensor;
      REAXIS_RETURN_IF_ERROR(scanner.DetachData(std::move(field.body), v1::Tensor::kDataFieldNumber,
                                                split.data.emplace_back(), tensor));
      field.body = Rope(std::move(tensor));
      AppendField(field, split.structure);
      continue;
    }
    if (field.number == v1::TransformRequest::kStepsFieldNumber && ++split.steps > kMaxSteps) {
      return Invalid("a chain has at most ", kMaxSteps, " steps");
    }
    REAXIS_RETURN_IF_ERROR(scanner.KeepStructure(field, split.structure));
  }
  return absl::OkStatus();
}

absl::Status ParseStrictly(const std::string& bytes, google::protobuf::Message& message) {
  return message.ParseFromString(bytes) ? RefuseUnknownFields(message) : Malformed();
}

absl::StatusOr<Chain> GetChain(const v1::TransformRequest& request) {
  if (request.steps().empty()) return ParseChain(request.chain());
  if (!request.chain().empty()) return Invalid("the request has both steps and chain; give one");
  Chain chain;
  for (const v1::Step& message : request.steps()) {
    absl::StatusOr<Step> step = FromProto(message);
    if (!step.ok()) {
      const FieldDescriptor* kind = v1::Step::descriptor()->FindFieldByNumber(message.kind_case());
      return WithContext(
          Cat("step ", chain.steps.size() + 1, kind != nullptr ? Cat(" (", kind->name(), ")") : ""),
          step.status());
    }
    chain.steps.push_back(*std::move(step));
  }
  return chain;
}

absl::Status GetInput(Method method, const v1::Tensor& tensor, Rope data, BufferPool& pool,
                      Input& input) {
  input.name = tensor.name();
  REAXIS_ASSIGN_OR_RETURN(input.spec, GetSpec(tensor));
  const Index size = DataBytes(input.spec);
  if (data.size() == size) {
    REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, pool.Allocate(size));
    data.Read(buffer.bytes);
    input.store = std::make_shared<MemoryStore>(buffer.Share());
  } else if (!data.empty() || method == Method::kTransform) {
    return Invalid(input.spec, " needs ", size, " bytes of data, but has ", data.size(),
                   data.empty() ? "; use TransformStream to send data in chunks" : "");
  }
  return absl::OkStatus();
}

}  // namespace

Rope EncodeRequest(Method method, std::string_view chain, std::span<const Input> inputs,
                   std::span<const Rope> inline_data) {
  v1::TransformRequest request;
  request.set_chain(std::string(chain));
  Rope message(request.SerializeAsString());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    v1::Tensor tensor;
    tensor.set_name(inputs[i].name);
    SetSpec(inputs[i].spec, tensor);
    message.Append(WithBytesField(
        "", v1::TransformRequest::kInputsFieldNumber,
        WithBytesField(tensor.SerializeAsString(), v1::Tensor::kDataFieldNumber, inline_data[i])));
  }
  if (method != Method::kTransformStream) return message;
  return WithBytesField("", StreamRequest::kRequestFieldNumber, message);
}

absl::StatusOr<Request> DecodeRequest(Method method, Rope message, BufferPool& pool) {
  static_assert(+v1::DescribeRequest::kInputsFieldNumber ==
                v1::TransformRequest::kInputsFieldNumber);
  static_assert(+v1::DescribeRequest::kStepsFieldNumber == v1::TransformRequest::kStepsFieldNumber);
  static_assert(+v1::DescribeRequest::kChainFieldNumber == v1::TransformRequest::kChainFieldNumber);
  Scanner scanner;
  SplitRequest split;
  const auto scan = [&](Rope body) { return Split(scanner, std::move(body), split); };
  REAXIS_RETURN_IF_ERROR(
      method == Method::kTransformStream
          ? scanner.Unwrap(std::move(message), StreamRequest::kRequestFieldNumber, scan)
          : scan(std::move(message)));
  v1::TransformRequest structure;
  REAXIS_RETURN_IF_ERROR(ParseStrictly(split.structure, structure));
  Request request{.footprint = scanner.structure_bytes() * kStructureExpansion};
  REAXIS_ASSIGN_OR_RETURN(request.chain, GetChain(structure));
  for (int i = 0; i < structure.inputs_size(); ++i) {
    request.footprint += BufferFootprint(split.data[i].size());
    const absl::Status status = GetInput(method, structure.inputs(i), std::move(split.data[i]),
                                         pool, request.inputs.emplace_back());
    if (!status.ok()) return WithContext(InputLabel(i, request.inputs[i].name), status);
  }
  return request;
}

Rope EncodeInputChunk(const InputChunk& chunk) {
  v1::InputChunk structure;
  structure.set_input(chunk.input);
  return WithBytesField(
      "", StreamRequest::kChunkFieldNumber,
      WithBytesField(structure.SerializeAsString(), v1::InputChunk::kDataFieldNumber, chunk.data));
}

absl::StatusOr<InputChunk> DecodeInputChunk(Rope message) {
  Scanner scanner;
  std::string structure;
  Rope data;
  REAXIS_RETURN_IF_ERROR(
      scanner.Unwrap(std::move(message), StreamRequest::kChunkFieldNumber, [&](Rope body) {
        return scanner.DetachData(std::move(body), v1::InputChunk::kDataFieldNumber, data,
                                  structure);
      }));
  v1::InputChunk chunk;
  REAXIS_RETURN_IF_ERROR(ParseStrictly(structure, chunk));
  return InputChunk{chunk.input(), std::move(data)};
}

absl::Status DecodeEmptyRequest(Rope message) {
  if (message.empty()) return absl::OkStatus();
  REAXIS_ASSIGN_OR_RETURN(const Field field, TakeField(message));
  return UnknownField("the request", field.number);
}

}  // namespace reaxis::wire
