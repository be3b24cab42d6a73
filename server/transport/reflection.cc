#include "server/transport/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "wire/fields.h"

namespace reaxis::server {
namespace {

using google::protobuf::FileDescriptor;
using google::protobuf::FileDescriptorProto;
using Answer = grpc::reflection::v1::ServerReflectionResponse;
using Question = grpc::reflection::v1::ServerReflectionRequest;

// Each stream holds a thread for as long as its caller likes, and calls need those threads too.
constexpr int kMostStreams = 16;
// A question is a name or two, and an answer repeats it.
constexpr Index kLongestQuestion = 16 << 10;

FileDescriptorProto ToProto(const FileDescriptor& file) {
  FileDescriptorProto proto;
  file.CopyTo(&proto);
  return proto;
}

// Calls `visit` once for the file and for each that it imports, directly or not. The file is first.
template <typename Visit>
void VisitWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& seen,
                      const Visit& visit) {
  if (!seen.insert(&file).second) return;
  visit(file);
  for (int i = 0; i < file.dependency_count(); ++i) {
    VisitWithImports(*file.dependency(i), seen, visit);
  }
}

void SetError(absl::StatusCode code, const char* message, Answer& answer) {
  answer.mutable_error_response()->set_error_code(static_cast<int>(code));
  answer.mutable_error_response()->set_error_message(message);
}

// `file` is null if the question named nothing that is known.
void SetFiles(const FileDescriptor* file, Answer& answer) {
  if (file == nullptr) return SetError(absl::StatusCode::kNotFound, "no such name", answer);
  std::set<const FileDescriptor*> seen;
  VisitWithImports(*file, seen, [&answer](const FileDescriptor& next) {
    answer.mutable_file_descriptor_response()->add_file_descriptor_proto(
        ToProto(next).SerializeAsString());
  });
}

}  // namespace

// The descriptions of the services that this server offers.
class Reflection::Catalog {
 public:
  Catalog(const char* service, bool has_health) {
    const FileDescriptor& reflection = *Question::descriptor()->file();
    Add(*google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(service)->file());
    if (has_health) Add(*grpc::health::v1::HealthCheckRequest::descriptor()->file());
    Add(reflection);

    FileDescriptorProto older;
    older.set_name("grpc/reflection/v1alpha/reflection.proto");
    older.set_syntax("proto3");
    older.set_package("grpc.reflection.v1alpha");
    older.add_dependency(std::string(reflection.name()));
    *older.mutable_service() = ToProto(reflection).service();
    Add(older);
  }

  Answer Ask(const Question& question) const {
    Answer answer;
    answer.set_valid_host(question.host());
    *answer.mutable_original_request() = question;
    switch (question.message_request_case()) {
      case Question::kListServices:
        for (const std::string& name : services_) {
          answer.mutable_list_services_response()->add_service()->set_name(name);
        }
        break;
      case Question::kFileByFilename:
        SetFiles(pool_.FindFileByName(question.file_by_filename()), answer);
        break;
      case Question::kFileContainingSymbol:
        SetFiles(pool_.FindFileContainingSymbol(question.file_containing_symbol()), answer);
        break;
      // None of the files has an extension.
      case Question::kFileContainingExtension:
        SetFiles(nullptr, answer);
        break;
      case Question::kAllExtensionNumbersOfType: {
        const std::string& type = question.all_extension_numbers_of_type();
        answer.mutable_all_extension_numbers_response()->set_base_type_name(type);
        if (pool_.FindMessageTypeByName(type) == nullptr) SetFiles(nullptr, answer);
        break;
      }
      default:
        SetError(absl::StatusCode::kUnimplemented, "the request asks nothing known", answer);
    }
    return answer;
  }

 private:
  // Adds the file's imports too. Adding a file twice changes nothing.
  void Add(const FileDescriptor& file) {
    if (pool_.FindFileByName(file.name()) != nullptr) return;
    for (int i = 0; i < file.dependency_count(); ++i) Add(*file.dependency(i));
    Add(ToProto(file));
  }

  void Add(const FileDescriptorProto& file) {
    REAXIS_CHECK(pool_.BuildFile(file) != nullptr);
    for (const auto& service : file.service()) {
      services_.push_back(Cat(file.package(), ".", service.name()));
    }
  }

  google::protobuf::DescriptorPool pool_;
  std::vector<std::string> services_;
};

Reflection::Reflection(const char* service, bool has_health)
    : catalog_(std::make_unique<Catalog>(service, has_health)) {}
Reflection::~Reflection() = default;

absl::Status Reflection::Serve(Stream& stream) {
  const absl::Cleanup leave = [this] { --open_streams_; };
  if (++open_streams_ > kMostStreams) {
    return absl::ResourceExhaustedError(
        Cat("the server has ", kMostStreams, " streams of reflection open; retry later"));
  }
  while (const std::optional<wire::Rope> message = stream.Read()) {
    if (message->size() > kLongestQuestion) {
      return Invalid("a request of reflection has at most ", FormatBytes(kLongestQuestion));
    }
    Question question;
    REAXIS_RETURN_IF_ERROR(wire::Parse(*message, question));
    if (!stream.Write(wire::Rope(catalog_->Ask(question).SerializeAsString()), Flush::kNow)) break;
  }
  return stream.Ended();
}

}  // namespace reaxis::server
