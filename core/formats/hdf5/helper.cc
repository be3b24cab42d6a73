#include "core/formats/hdf5/helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "core/base/status.h"
#include "core/io/stores.h"

namespace reaxis::hdf5 {
namespace {

constexpr std::string_view kPackage = "libhdf5-dev (hdf5 in conda-forge)";

absl::StatusOr<std::shared_ptr<Helper>> StartHelper() {
  std::error_code unknown;
  std::string path =
      std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("reaxis-hdf5");
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemError("cannot start reaxis-hdf5", errno);
  }
  File ours(ends[0], "reaxis-hdf5");
  const File theirs(ends[1], "reaxis");
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.descriptor(), STDIN_FILENO);
  // What the C library prints as it aborts would only stand before our own message.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
  }
  char* const arguments[] = {path.data(), nullptr};
  pid_t process = 0;
  const int error =
      unknown ? ENOENT
              : ::posix_spawn(&process, path.c_str(), &actions, nullptr, arguments, environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    return Invalid("HDF5 needs the program reaxis-hdf5 beside this one; install ", kPackage,
                   " and build reaxis again");
  }
  if (error != 0) return SystemError(Cat("cannot start ", PrintablePath(path)), error);
  return std::make_shared<Helper>(std::move(ours), process);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Helper>> Helper::Shared() {
  static std::mutex mutex;
  static std::weak_ptr<Helper> running;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Helper> helper = running.lock();
  if (helper == nullptr) {
    REAXIS_ASSIGN_OR_RETURN(helper, StartHelper());
    running = helper;
  }
  return helper;
}

Helper::~Helper() { std::ignore = Stop(); }

absl::Status Helper::Stop() {
  constexpr int kCannotLoad = 127;  // The dynamic loader's exit code.
  int status = 0;
  if (process_ == 0) return failure_;
  ::kill(process_, SIGKILL);
  ::waitpid(std::exchange(process_, 0), &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotLoad) {
    return Invalid("reaxis-hdf5 cannot load the HDF5 library; install ", kPackage);
  }
  constexpr std::array kFaults = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGPROF};
  if (WIFSIGNALED(status) && std::ranges::count(kFaults, WTERMSIG(status)) == 0) {
    return absl::AbortedError("reaxis-hdf5 was killed");
  }
  return Invalid("it is a damaged HDF5 file, on which libhdf5 ",
                 WTERMSIG(status) == SIGPROF ? "makes no progress" : "crashes");
}

absl::StatusOr<Message> Helper::Call(const Message& request, const Services& services) {
  const std::scoped_lock lock(mutex_);
  REAXIS_RETURN_IF_ERROR(failure_);
  absl::StatusOr<Message> answer = Converse(request, services);
  if (!answer.ok()) {
    const absl::Status end = Stop();
    return failure_ = absl::IsUnavailable(answer.status()) ? end : answer.status();
  }
  if (answer->verb() == Verb::kFailed) return Invalid(Printable(answer->Take<std::string>(), 400));
  return answer;
}

absl::StatusOr<Message> Helper::Converse(const Message& request, const Services& services) {
  const int socket = socket_.descriptor();
  REAXIS_RETURN_IF_ERROR(request.Send(socket));
  while (true) {
    REAXIS_ASSIGN_OR_RETURN(Message message, Message::Receive(socket));
    const Services::Read& read = message.verb() == Verb::kRead ? services.read : services.read_back;
    if ((message.verb() == Verb::kRead || message.verb() == Verb::kReadBack) && read) {
      const auto address = message.Take<Index>();
      std::string bytes(message.Take<std::size_t>(), '\0');
      REAXIS_RETURN_IF_ERROR(read(address, AsWritableBytes(bytes)));
      REAXIS_RETURN_IF_ERROR(Message(Verb::kDone, bytes).Send(socket));
    } else if (message.verb() == Verb::kWrite && services.write) {
      const auto address = message.Take<Index>();
      REAXIS_RETURN_IF_ERROR(services.write(address, AsBytes(message.Take<std::string>())));
    } else if (message.verb() == Verb::kEntry && services.take) {
      services.take(message.Take<Entry>());
    } else if (message.verb() == Verb::kDone || message.verb() == Verb::kFailed) {
      return message;
    } else {
      return absl::InternalError("reaxis-hdf5 is not of the same build as reaxis");
    }
  }
}

}  // namespace reaxis::hdf5
