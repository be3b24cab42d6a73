#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <new>
#include <thread>

#include "client/cli/commands.h"
#include "client/cli/syntax/arguments.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/io/output.h"

namespace reaxis::cli {
namespace {

// If one were closed, the next file opened would take its number and get what was meant for it.
// The stand-in is opened the wrong way round, so that using it still fails.
void OccupyStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

// A thread of its own takes the signals, so the program stops at once whatever it is waiting for.
// This must come before any other thread starts, for they inherit the mask.
void StopOnSignals() {
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with a message.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup = {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // As under nohup.
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    ::sigwait(&signals, &number);
    if (!AbandonOutputs()) ::_exit(0);
    EraseProgress();
    // Only a death by the signal stops the shell's loop around this command too.
    std::signal(number, SIG_DFL);
    ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
    ::_exit(128 + number);  // A container's first process survives that.
  }).detach();
}

absl::Status Run(const std::vector<std::string>& words) try {
  REAXIS_ASSIGN_OR_RETURN(const auto parsed, ParseArguments(words));
  if (const auto* text = std::get_if<std::string>(&parsed)) return Print(*text);
  return RunCommand(std::get<Request>(parsed));
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory; pass a lower --memory-limit");
}

}  // namespace
}  // namespace reaxis::cli

int main(int argc, char** argv) {
  reaxis::cli::OccupyStandardStreams();
  reaxis::cli::StopOnSignals();
  const absl::Status status = reaxis::cli::Run({argv + 1, argv + argc});
  if (status.ok()) return 0;
  reaxis::cli::Say(reaxis::FromAbsl(status.message()));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}
