#include "server/kserve/messages.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/io/memory.h"
#include "core/ops/input_checks.h"
#include "core/ops/resolve.h"
#include "core/ops/step_error.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "server/kserve/stores.h"
#include "wire/fields.h"

namespace reaxis::server::kserve {
namespace {

using inference::ModelInferRequest;
using wire::Field;
using wire::Rope;
using wire::WireType;
using InputTensor = ModelInferRequest::InferInputTensor;
using Typed = inference::InferTensorContents;

struct Datatype {
  std::string_view name;
  DType dtype;
  int field = 0;  // Of InferTensorContents, if one can hold it.
};

constexpr std::string_view kImageType = "BYTES";

constexpr Datatype kDatatypes[] = {{"BOOL", DType::kBool, Typed::kBoolContentsFieldNumber},
                                   {"INT8", DType::kInt8, Typed::kIntContentsFieldNumber},
                                   {"INT16", DType::kInt16, Typed::kIntContentsFieldNumber},
                                   {"INT32", DType::kInt32, Typed::kIntContentsFieldNumber},
                                   {"INT64", DType::kInt64, Typed::kInt64ContentsFieldNumber},
                                   {"UINT8", DType::kUint8, Typed::kUintContentsFieldNumber},
                                   {"UINT16", DType::kUint16, Typed::kUintContentsFieldNumber},
                                   {"UINT32", DType::kUint32, Typed::kUintContentsFieldNumber},
                                   {"UINT64", DType::kUint64, Typed::kUint64ContentsFieldNumber},
                                   {"FP16", DType::kFloat16},
                                   {"BF16", DType::kBfloat16},
                                   {"FP32", DType::kFloat32, Typed::kFp32ContentsFieldNumber},
                                   {"FP64", DType::kFloat64, Typed::kFp64ContentsFieldNumber},
                                   {kImageType, DType::kUint8, Typed::kBytesContentsFieldNumber}};

const Datatype* DatatypeOf(DType dtype) {
  const auto* found = std::ranges::find(kDatatypes, dtype, &Datatype::dtype);
  return found != std::end(kDatatypes) ? found : nullptr;
}

// The typed contents of one input.
struct Contents {
  int field = 0;    // 0 if there are none.
  int entries = 0;  // How often the field came.
  Rope packed;
};

// Protobuf passes over a field that is unknown, or whose wire type does not suit it.
bool HoldsElements(const Field& field) {
  switch (field.type) {
    case WireType::kVarint:
      return field.number <= Typed::kUint64ContentsFieldNumber;
    case WireType::kFixed32:
      return field.number == Typed::kFp32ContentsFieldNumber;
    case WireType::kFixed64:
      return field.number == Typed::kFp64ContentsFieldNumber;
    case WireType::kBytes:
      break;
  }
  return field.number <= Typed::kBytesContentsFieldNumber;
}

// Whether a part of a packed list ends within an element.
bool IsCutShort(const Field& field) {
  if (field.body.empty() || field.number == Typed::kBytesContentsFieldNumber) return false;
  if (field.number == Typed::kFp32ContentsFieldNumber) return field.body.size() % 4 != 0;
  if (field.number == Typed::kFp64ContentsFieldNumber) return field.body.size() % 8 != 0;
  return field.body.pieces().back().bytes.back() >= std::byte{0x80};
}

// Takes the data out of a request in one walk, and leaves the rest to generated code.
class RequestSplitter {
 public:
  absl::Status Split(Rope message, ModelInferRequest& fields) {
    std::string rest;
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure.Next(message));
      if (field.Is(ModelInferRequest::kRawInputContentsFieldNumber, WireType::kBytes)) {
        raw.push_back(std::move(field.body));
      } else if (field.Is(ModelInferRequest::kInputsFieldNumber, WireType::kBytes)) {
        REAXIS_ASSIGN_OR_RETURN(std::string tensor, SplitTensor(std::move(field.body)));
        field.body = Rope(std::move(tensor));
        wire::AppendField(field, rest);
      } else {
        REAXIS_RETURN_IF_ERROR(Keep(field, rest));
      }
      if (std::max(raw.size(), typed.size()) > kMaxInputs) {
        return Invalid("a request has at most ", kMaxInputs, " inputs");
      }
    }
    return fields.ParseFromString(rest) ? absl::OkStatus() : wire::Malformed();
  }

  std::vector<Rope> raw;
  std::vector<Contents> typed;  // For each input.
  wire::StructureCounter structure;

 private:
  absl::StatusOr<std::string> SplitTensor(Rope message) {
    Contents& contents = typed.emplace_back();
    std::string rest;
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(Field field, structure.Next(message));
      REAXIS_RETURN_IF_ERROR(field.Is(InputTensor::kContentsFieldNumber, WireType::kBytes)
                                 ? AddContents(std::move(field.body), contents)
                                 : Keep(field, rest));
    }
    return rest;
  }

  absl::Status AddContents(Rope message, Contents& contents) {
    while (!message.empty()) {
      REAXIS_ASSIGN_OR_RETURN(const Field field, structure.Next(message));
      if (!HoldsElements(field)) continue;
      if (contents.entries++ > 0 && contents.field != field.number) {
        return Invalid("input ", typed.size() - 1, " has contents of two types");
      }
      if (IsCutShort(field)) return wire::Malformed();
      contents.field = field.number;
      // A list need not be packed, and then each element is a field.
      if (field.type == WireType::kVarint) {
        std::string element;
        wire::AppendVarint(field.varint, element);
        contents.packed.Append(std::move(element));
      }
      contents.packed.Append(field.body);
    }
    return absl::OkStatus();
  }

  absl::Status Keep(const Field& field, std::string& rest) {
    REAXIS_RETURN_IF_ERROR(structure.Add(field.body.size()));
    wire::AppendField(field, rest);
    return absl::OkStatus();
  }
};

// In raw contents, an element of BYTES starts with its length.
absl::Status SkipLength(Rope& element) {
  std::uint32_t length = 0;
  if (std::cmp_greater_equal(element.size(), sizeof(length))) {
    element.Read(std::as_writable_bytes(std::span(&length, 1)));
    if (length == element.size()) return absl::OkStatus();
  }
  return Invalid("the raw contents of BYTES must be a length of 4 bytes, and then that many bytes");
}

absl::Status CheckTypedField(const Datatype& type, const Contents& contents) {
  if (contents.field == 0 || contents.field == type.field) return absl::OkStatus();
  return Invalid("the data of ", type.name, " goes in raw_input_contents",
                 type.field == 0 ? ""
                                 : Cat(" or in contents.",
                                       Typed::descriptor()->FindFieldByNumber(type.field)->name()));
}

// `raw` is null if the request has no raw contents.
absl::Status MakeInput(const InputTensor& tensor, const Rope* raw, const Contents& contents,
                       const std::string& label, Input& input) {
  const std::string_view datatype = tensor.datatype();
  const auto* type = std::ranges::find(kDatatypes, datatype, &Datatype::name);
  if (type == std::end(kDatatypes)) {
    return Invalid("unknown datatype ", Quoted(datatype), "; choose from ",
                   Joined(kDatatypes, ", ", &Datatype::name));
  }
  if (raw != nullptr && !contents.packed.empty()) {
    return Invalid("it has both raw and typed contents");
  }
  REAXIS_RETURN_IF_ERROR(CheckTypedField(*type, contents));
  input.name = tensor.name();
  input.spec = {type->dtype, Shape(tensor.shape().begin(), tensor.shape().end())};
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize(input.spec));
  Rope data = raw != nullptr ? *raw : contents.packed;
  if (datatype == kImageType) {
    if (size != 1 || (raw == nullptr && contents.entries != 1)) {
      return Invalid("BYTES must have one element, which is a JPEG or PNG file, but has ",
                     size != 1 ? size : contents.entries);
    }
    if (raw != nullptr) REAXIS_RETURN_IF_ERROR(SkipLength(data));
    input.spec.shape = {data.size()};
    input.encoding = Encoding::kImage;
  } else if (raw == nullptr && !IsFloat(type->dtype)) {
    REAXIS_ASSIGN_OR_RETURN(input.store, MakeVarintStore(std::move(data), input.spec, label));
    return absl::OkStatus();
  } else if (data.size() != size) {
    return Invalid(input.spec, " needs ", size, " bytes of data, but has ", data.size());
  }
  input.store = MakeRopeStore(std::move(data));
  return absl::OkStatus();
}

// Ignoring either of these would give the caller something other than it asked for.
absl::Status RefuseExtensions(const ModelInferRequest& request) {
  const auto shares = [](const auto& tensor) {
    return tensor.parameters().contains("shared_memory_region");
  };
  if (std::ranges::any_of(request.inputs(), shares) ||
      std::ranges::any_of(request.outputs(), shares)) {
    return NoSharedMemory();
  }
  for (const auto& output : request.outputs()) {
    if (!output.parameters().contains("classification")) continue;
    return absl::UnimplementedError("this server has no classification; end the program with topk");
  }
  return absl::OkStatus();
}

absl::Status CopyInputs(bool all, BufferPool& pool, wire::Request& request) {
  for (Input& input : request.inputs) {
    // The planner needs the axes of permute(@p) at hand.
    if (!all && !MayGiveAxes(input)) continue;
    REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, pool.Allocate(input.store->size()));
    REAXIS_RETURN_IF_ERROR(input.store->Read(0, buffer.bytes));
    request.footprint += BufferFootprint(input.store->size());
    input.store = std::make_shared<MemoryStore>(buffer.Share());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Inference> DecodeInference(Rope message, BufferPool& pool) {
  Inference inference;
  RequestSplitter parts;
  REAXIS_RETURN_IF_ERROR(parts.Split(std::move(message), inference.fields));
  REAXIS_RETURN_IF_ERROR(RefuseExtensions(inference.fields));
  if (!parts.raw.empty() && parts.raw.size() != parts.typed.size()) {
    return Invalid("the request has ", parts.typed.size(), " inputs and ", parts.raw.size(),
                   " raw_input_contents; give one for each input, or none");
  }
  wire::Request& request = inference.request;
  request.footprint = parts.structure.footprint();
  Index data_bytes = 0;
  for (int i = 0; i < inference.fields.inputs_size(); ++i) {
    const InputTensor& tensor = inference.fields.inputs(i);
    const std::string label = InputLabel(i, tensor.name());
    Input& input = request.inputs.emplace_back();
    const Rope* raw = parts.raw.empty() ? nullptr : &parts.raw[i];
    REAXIS_RETURN_IF_ERROR(
        WithContext(label, MakeInput(tensor, raw, parts.typed[i], label, input)));
    data_bytes += input.store->size();
  }
  inference.borrows_message = data_bytes > wire::kMaxMessageBytes;
  REAXIS_RETURN_IF_ERROR(CopyInputs(!inference.borrows_message, pool, request));
  return inference;
}

absl::StatusOr<std::vector<int>> SelectOutputs(const ModelInferRequest& request,
                                               std::span<const OutputSpec> outputs) {
  std::vector<std::string_view> names;
  names.reserve(outputs.size());
  for (const OutputSpec& output : outputs) names.push_back(output.name);
  std::vector<int> selected;
  for (const auto& wanted : request.outputs()) {
    const auto found = std::ranges::find(names, std::string_view(wanted.name()));
    if (found == names.end()) return Invalid(UnknownName("output", wanted.name(), names));
    const int position = static_cast<int>(found - names.begin());
    if (std::ranges::count(selected, position) > 0) {
      return Invalid("output ", Quoted(*found), " is asked for twice");
    }
    selected.push_back(position);
  }
  for (int i = 0; request.outputs().empty() && i < std::ssize(outputs); ++i) selected.push_back(i);
  for (const int i : selected) {
    if (DatatypeOf(outputs[i].spec.dtype) != nullptr) continue;
    return Invalid("output ", Quoted(names[i]), " is ", outputs[i].spec.dtype,
                   ", for which KServe has no datatype; cast it");
  }
  return selected;
}

Rope EncodeResults(inference::ModelInferResponse reply, std::span<const Tensor> results,
                   std::span<const int> selected) {
  Rope contents;
  for (const int i : selected) {
    const Tensor& result = results[i];
    auto& output = *reply.add_outputs();
    output.set_name(result.name);
    output.set_datatype(std::string(DatatypeOf(result.spec.dtype)->name));
    output.mutable_shape()->Add(result.spec.shape.begin(), result.spec.shape.end());
    contents.Append(wire::WithBytesField(
        "", inference::ModelInferResponse::kRawOutputContentsFieldNumber, Rope(result.data)));
  }
  Rope message(reply.SerializeAsString());
  message.Append(contents);
  return message;
}

absl::Status NoSharedMemory() {
  return absl::UnimplementedError("this server shares no memory; send the data in the messages");
}

}  // namespace reaxis::server::kserve
