#include "tests/server/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>

#include "core/base/status.h"

namespace reaxis::testing {
namespace {

Words Joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace

std::string ProgramPath(const std::string& name) { return REAXIS_BIN_DIR "/" + name; }

Process::Process(const Words& command, const File* errors) {
  int ends[2];
  REAXIS_CHECK(::pipe2(ends, O_CLOEXEC) == 0);
  output_.emplace(ends[0], "pipe");
  const File childs_end(ends[1], "pipe");
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, childs_end.descriptor(), STDOUT_FILENO);
  if (errors != nullptr) {
    ::posix_spawn_file_actions_adddup2(&actions, errors->descriptor(), STDERR_FILENO);
  }
  // Doing this after a fork would make all of our pages copy-on-write, in the midst of a timing.
  Words words = Joined({"setpriv", "--pdeathsig=KILL"}, command);
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  REAXIS_CHECK(::posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ) ==
               0);
  ::posix_spawn_file_actions_destroy(&actions);
}

std::optional<std::string> Process::ReadLine() {
  std::string line;
  for (char next = 0; ::read(output_->descriptor(), &next, 1) == 1; line += next) {
    if (next == '\n') return line;
  }
  return std::nullopt;
}

int Process::Wait() {
  if (!exit_code_) {
    int status = 0;
    REAXIS_CHECK(::waitpid(pid_, &status, 0) == pid_);
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  return *exit_code_;
}

int Process::Terminate() { return Signal(SIGTERM); }

int Process::Kill() { return Signal(SIGKILL); }

void Process::Reload() const { ::kill(pid_, SIGHUP); }

void Process::Freeze() const { ::kill(pid_, SIGSTOP); }

int Process::Signal(int number) {
  if (!exit_code_) ::kill(pid_, number);
  return Wait();
}

double Process::CpuSeconds() const {
  clockid_t clock = 0;
  timespec time{};
  REAXIS_CHECK(::clock_getcpuclockid(pid_, &clock) == 0 && ::clock_gettime(clock, &time) == 0);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

Index Process::StatusBytes(const std::string& key) const {
  std::ifstream status(Cat("/proc/", pid_, "/status"));
  for (std::string word; status >> word && word != key;) {
  }
  Index kibibytes = 0;
  REAXIS_CHECK(status >> kibibytes);
  return kibibytes << 10;
}

Server::Server(const Words& flags)
    : log_(File::CreateSpill(DefaultSpillFolder()).value()),
      process_(Joined({ProgramPath("reaxis-server"), "--listen", "127.0.0.1:0"}, flags), &log_) {
  const std::optional<std::string> line = process_.ReadLine();
  if (!line) std::fputs(Log().c_str(), stderr);
  REAXIS_CHECK(line && line->starts_with("listening on "));
  address_ = line->substr(line->rfind(' ') + 1);
}

std::string Server::Log() const {
  std::string text(::lseek(log_.descriptor(), 0, SEEK_CUR), '\0');
  REAXIS_CHECK(log_.ReadAt(0, std::as_writable_bytes(std::span(text))).ok());
  return text;
}

}  // namespace reaxis::testing
