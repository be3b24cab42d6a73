// The real programs, for the C++ tests and benchmarks. A failure to run one is fatal.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/io/file.h"

namespace reaxis::testing {

using Words = std::vector<std::string>;

// The path of a program of this build.
std::string ProgramPath(const std::string& name);

// A child process. It is killed on destruction, and when the thread that started it ends.
class Process {
 public:
  // Standard error is shared with this process, unless `errors` takes it.
  explicit Process(const Words& command, const File* errors = nullptr);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Kill(); }

  // The next line of standard output, or nothing at its end.
  std::optional<std::string> ReadLine();

  // Each gives the exit code, or -1 after a signal.
  int Wait();
  int Terminate();
  int Kill();

  // Sends SIGHUP.
  void Reload() const;

  // Stops the process where it is, until it is killed.
  void Freeze() const;

  Index Memory() const { return StatusBytes("VmRSS:"); }
  Index PeakMemory() const { return StatusBytes("VmHWM:"); }
  double CpuSeconds() const;

 private:
  int Signal(int number);
  Index StatusBytes(const std::string& key) const;

  pid_t pid_ = 0;
  std::optional<File> output_;
  std::optional<int> exit_code_;
};

// A reaxis-server that is ready, on a free loopback port unless `flags` say otherwise.
class Server {
 public:
  explicit Server(const Words& flags = {});

  const std::string& address() const { return address_; }
  Process& process() { return process_; }
  std::string Log() const;

 private:
  File log_;
  Process process_;
  std::string address_;
};

}  // namespace reaxis::testing
