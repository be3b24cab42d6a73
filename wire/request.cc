#include "wire/request.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/ops/input_checks.h"
#include "core/ops/resolve.h"
#include "core/tensor/dtype.h"
#include "wire/fields.h"
#include "wire/steps.h"
#include "wire/types.h"

namespace reaxis::wire {
namespace {

using google::protobuf::FieldDescriptor;
using StreamRequest = v1::TransformStreamRequest;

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

// Decodes one message in a single walk, and leaves its tensors' data where it lies. It fails as
// soon as too much of the message has proved to be something other than data.
class MessageReader {
 public:
  // Reads a TransformRequest. `request` gets all of it but the data, which goes to `data`, with one
  // entry for each input.
  absl::Status ReadRequest(Rope message, v1::TransformRequest& request, std::vector<Rope>& data) {
    using Message = v1::TransformRequest;
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure_.Next(message));
      if (field.Is(Message::kInputsFieldNumber, WireType::kBytes)) {
        if (data.size() == kMaxInputs) {
          return Invalid("a request has at most ", kMaxInputs, " inputs");
        }
        REAXIS_RETURN_IF_ERROR(
            ReadTensor(std::move(field.body), *request.add_inputs(), data.emplace_back()));
      } else if (field.Is(Message::kStepsFieldNumber, WireType::kBytes)) {
        if (request.steps_size() == kMaxSteps) {
          return Invalid("a chain has at most ", kMaxSteps, " steps");
        }
        REAXIS_RETURN_IF_ERROR(ReadStep(field.body, *request.add_steps()));
      } else if (field.Is(Message::kChainFieldNumber, WireType::kBytes)) {
        REAXIS_ASSIGN_OR_RETURN(*request.mutable_chain(), ReadText(field.body));
      } else if (field.Is(Message::kPipelineFieldNumber, WireType::kBytes)) {
        REAXIS_ASSIGN_OR_RETURN(*request.mutable_pipeline(), ReadText(field.body));
      } else {
        return UnknownField("TransformRequest", field.number);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadChunk(Rope message, InputChunk& chunk) {
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure_.Next(message));
      if (field.Is(v1::InputChunk::kInputFieldNumber, WireType::kVarint)) {
        chunk.input = static_cast<int>(field.varint);
      } else if (field.Is(v1::InputChunk::kDataFieldNumber, WireType::kBytes)) {
        chunk.data = std::move(field.body);
      } else {
        return UnknownField("InputChunk", field.number);
      }
    }
    return absl::OkStatus();
  }

  // Reads a TransformStreamRequest that must hold field number `part`, and passes that field's body
  // to `read`. Protobuf lets a field be written in pieces that merge, so there may be several
  // calls.
  absl::Status ReadStreamPart(Rope message, int part, absl::FunctionRef<absl::Status(Rope)> read) {
    const auto out_of_order = [part] {
      return Invalid(part == StreamRequest::kRequestFieldNumber
                         ? "the first message of a stream must be a request"
                         : "every message after the request must be a chunk");
    };
    if (message.empty()) return out_of_order();
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure_.Next(message));
      if (!field.Is(StreamRequest::kRequestFieldNumber, WireType::kBytes) &&
          !field.Is(StreamRequest::kChunkFieldNumber, WireType::kBytes)) {
        return UnknownField("TransformStreamRequest", field.number);
      }
      if (field.number != part) return out_of_order();
      REAXIS_RETURN_IF_ERROR(read(std::move(field.body)));
    }
    return absl::OkStatus();
  }

  Index footprint() const { return structure_.footprint(); }

 private:
  absl::Status ReadTensor(Rope message, v1::Tensor& tensor, Rope& data) {
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure_.Next(message));
      if (field.Is(v1::Tensor::kNameFieldNumber, WireType::kBytes)) {
        REAXIS_ASSIGN_OR_RETURN(*tensor.mutable_name(), ReadText(field.body));
      } else if (field.Is(v1::Tensor::kDtypeFieldNumber, WireType::kVarint)) {
        tensor.set_dtype(static_cast<v1::Dtype>(static_cast<int>(field.varint)));
      } else if (field.Is(v1::Tensor::kShapeFieldNumber, WireType::kVarint)) {
        tensor.add_shape(static_cast<Index>(field.varint));
      } else if (field.Is(v1::Tensor::kShapeFieldNumber, WireType::kBytes)) {
        REAXIS_RETURN_IF_ERROR(structure_.Add(field.body.size()));
        while (!field.body.empty()) {
          REAXIS_ASSIGN_OR_RETURN(const std::uint64_t extent, TakeVarint(field.body));
          tensor.add_shape(static_cast<Index>(extent));
        }
      } else if (field.Is(v1::Tensor::kDataFieldNumber, WireType::kBytes)) {
        data = std::move(field.body);
      } else if (field.Is(v1::Tensor::kEncodingFieldNumber, WireType::kVarint)) {
        tensor.set_encoding(static_cast<v1::Encoding>(static_cast<int>(field.varint)));
      } else {
        return UnknownField("Tensor", field.number);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadStep(const Rope& message, v1::Step& step) {
    REAXIS_RETURN_IF_ERROR(structure_.Add(message.size()));
    REAXIS_RETURN_IF_ERROR(Parse(message, step));
    return RefuseUnknownFields(step);
  }

  absl::StatusOr<std::string> ReadText(const Rope& body) {
    REAXIS_RETURN_IF_ERROR(structure_.Add(body.size()));
    return ToUtf8(body);
  }

  StructureCounter structure_;
};

// Gives null unless the request has typed steps.
absl::StatusOr<std::shared_ptr<const Chain>> GetChain(const v1::TransformRequest& request) {
  if (!request.pipeline().empty() && !(request.steps().empty() && request.chain().empty())) {
    return Invalid("the request has both pipeline and ",
                   request.steps().empty() ? "chain" : "steps", "; give one");
  }
  if (request.steps().empty()) return nullptr;
  if (!request.chain().empty()) return Invalid("the request has both steps and chain; give one");
  std::vector<Step> steps;
  for (const v1::Step& message : request.steps()) {
    absl::StatusOr<Step> step = FromProto(message);
    if (!step.ok()) {
      const FieldDescriptor* kind = v1::Step::descriptor()->FindFieldByNumber(message.kind_case());
      return WithContext(
          Cat("step ", steps.size() + 1, kind != nullptr ? Cat(" (", kind->name(), ")") : ""),
          step.status());
    }
    steps.push_back(*std::move(step));
  }
  return std::make_shared<const Chain>(ChainOf(std::move(steps)));
}

absl::Status GetInput(Method method, const v1::Tensor& tensor, Rope data, BufferPool& pool,
                      Input& input) {
  input.name = tensor.name();
  REAXIS_ASSIGN_OR_RETURN(input.spec, GetSpec(tensor));
  if (tensor.encoding() == v1::ENCODING_IMAGE) {
    input.encoding = Encoding::kImage;
    REAXIS_RETURN_IF_ERROR(CheckStoreSize(input));
    // Describe reads only the header, so the start of the file will do.
    Index& length = input.spec.shape[0];
    if (method == Method::kDescribe && !data.empty()) length = std::min(length, data.size());
  } else if (tensor.encoding() != v1::ENCODING_UNSPECIFIED) {
    return UnknownValue("encoding", tensor.encoding(), *v1::Encoding_descriptor());
  }
  const Index size = DataBytes(input.spec);
  if (data.size() == size) {
    REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, pool.Allocate(size));
    data.Read(buffer.bytes);
    input.store = std::make_shared<MemoryStore>(buffer.Share());
  } else if (!data.empty() || method == Method::kTransform || method == Method::kApply) {
    return Invalid(input.spec, " needs ", size, " bytes of data, but has ", data.size(),
                   data.empty() ? "; use TransformStream to send data in chunks" : "");
  }
  return absl::OkStatus();
}

}  // namespace

Rope EncodeRequest(Method method, std::string_view chain, std::span<const Input> inputs,
                   std::span<const Rope> inline_data, std::string_view pipeline) {
  v1::TransformRequest request;
  request.set_chain(std::string(chain));
  request.set_pipeline(std::string(pipeline));
  Rope message(request.SerializeAsString());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    v1::Tensor tensor;
    tensor.set_name(inputs[i].name);
    SetSpec(inputs[i].spec, tensor);
    if (inputs[i].encoding == Encoding::kImage) tensor.set_encoding(v1::ENCODING_IMAGE);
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
  static_assert(+v1::DescribeRequest::kPipelineFieldNumber ==
                v1::TransformRequest::kPipelineFieldNumber);
  MessageReader reader;
  v1::TransformRequest structure;
  std::vector<Rope> data;
  const auto read = [&](Rope body) { return reader.ReadRequest(std::move(body), structure, data); };
  REAXIS_RETURN_IF_ERROR(
      method == Method::kTransformStream
          ? reader.ReadStreamPart(std::move(message), StreamRequest::kRequestFieldNumber, read)
          : read(std::move(message)));
  Request request{
      .text = structure.chain(), .pipeline = structure.pipeline(), .footprint = reader.footprint()};
  REAXIS_ASSIGN_OR_RETURN(request.chain, GetChain(structure));
  for (int i = 0; i < structure.inputs_size(); ++i) {
    request.footprint += BufferFootprint(data[i].size());
    const absl::Status status = GetInput(method, structure.inputs(i), std::move(data[i]), pool,
                                         request.inputs.emplace_back());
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
  MessageReader reader;
  InputChunk chunk;
  REAXIS_RETURN_IF_ERROR(
      reader.ReadStreamPart(std::move(message), StreamRequest::kChunkFieldNumber,
                            [&](Rope body) { return reader.ReadChunk(std::move(body), chunk); }));
  return chunk;
}

absl::Status DecodeEmptyRequest(Rope message) {
  if (message.empty()) return absl::OkStatus();
  REAXIS_ASSIGN_OR_RETURN(const Field field, TakeField(message));
  return UnknownField("the request", field.number);
}

}  // namespace reaxis::wire
