// reaxis-hdf5, the helper in which libhdf5 runs. core/formats/hdf5/protocol.h says why and how.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <optional>

#include "core/base/status.h"
#include "core/formats/libhdf5/building.h"
#include "core/formats/libhdf5/driver.h"
#include "core/formats/libhdf5/listing.h"
#include "core/formats/libhdf5/storage.h"

namespace reaxis::hdf5 {
namespace {

template <typename T>
absl::StatusOr<Message> Done(const absl::StatusOr<T>& result) {
  if (!result.ok()) return result.status();
  return Message(Verb::kDone, *result);
}

// Keeps one file open for reading, with one of its datasets, and one for writing.
class Session {
 public:
  absl::StatusOr<Message> Answer(Message& request) {
    if (request.verb() <= Verb::kCopy) return AnswerOnInput(request);
    if (request.verb() == Verb::kCreate) {
      REAXIS_ASSIGN_OR_RETURN(Handle file, CreateFile());
      builder_.emplace(std::move(file));
      return Message(Verb::kDone);
    }
    REAXIS_CHECK(builder_.has_value());
    if (request.verb() == Verb::kAdd) return Done(builder_->Add(request.Take<Entry>()));
    if (request.verb() == Verb::kClose) return Done(builder_->Close());
    const auto path = request.Take<std::string>();
    const auto origin = request.Take<Indices>();
    return Done(builder_->Place(path, origin, request.Take<std::size_t>()));
  }

 private:
  absl::StatusOr<Message> AnswerOnInput(Message& request) {
    const auto number = request.Take<Index>();
    const auto size = request.Take<Index>();
    if (number != number_) {
      dataset_ = Handle();
      path_.clear();
      REAXIS_ASSIGN_OR_RETURN(file_, OpenFile(size));
      number_ = number;
    }
    if (request.verb() == Verb::kList) {
      REAXIS_RETURN_IF_ERROR(
          ListFile(file_, [](const Entry& entry) { Tell(Message(Verb::kEntry, entry)); }));
      return Message(Verb::kDone);
    }
    const auto path = request.Take<std::string>();
    if (request.verb() == Verb::kCopy) {
      REAXIS_CHECK(builder_.has_value());
      AllowTime(size);
      REAXIS_RETURN_IF_ERROR(builder_->Copy(file_, path, request.Take<Entry>()));
      return Message(Verb::kDone);
    }
    if (path != path_) {
      Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
      REAXIS_RETURN_IF_ERROR(Check(dataset, kBadHeader));
      dataset_ = std::move(dataset);
      path_ = path;
    }
    if (request.verb() == Verb::kLocate) {
      const auto first = request.Take<Index>();
      return Message(Verb::kDone, LocateChunks(dataset_, first, request.Take<Index>()));
    }
    const auto origin = request.Take<Indices>();
    return Done(DecodeBox(dataset_, origin, request.Take<Shape>()));
  }

  Index number_ = 0;
  Handle file_;
  std::string path_;
  Handle dataset_;
  std::optional<Builder> builder_;
};

[[noreturn]] void Serve() {
  const rlimit no_core = {};
  ::setrlimit(RLIMIT_CORE, &no_core);
  // These could have the library load a plug-in as it starts.
  for (const char* name : {"HDF5_VOL_CONNECTOR", "HDF5_DRIVER"}) ::unsetenv(name);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  H5Lunregister(H5L_TYPE_EXTERNAL);
  Session session;
  while (true) {
    Allow();
    try {
      Message request = Listen();
      const absl::StatusOr<Message> answer = session.Answer(request);
      Tell(answer.ok() ? *answer : Message(Verb::kFailed, FromAbsl(answer.status().message())));
    } catch (const std::bad_alloc&) {
      Tell(Message(Verb::kFailed,
                   std::string_view("the HDF5 file is damaged, or its structure is too large")));
    }
  }
}

}  // namespace
}  // namespace reaxis::hdf5

int main() {
  struct stat input = {};
  if (::fstat(STDIN_FILENO, &input) == 0 && S_ISSOCK(input.st_mode)) reaxis::hdf5::Serve();
  std::fputs("reaxis-hdf5 is started by reaxis, which reads and writes HDF5 through it\n", stderr);
  return 2;
}
