// reaxis-server: starts, serves until SIGTERM or SIGINT, and drains. SIGHUP reloads its pipelines.

#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>

#include "absl/synchronization/mutex.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/io/file.h"
#include "reaxis/version.h"
#include "server/job_runner.h"
#include "server/transport/transport.h"

namespace reaxis::server {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

sigset_t WithReload(sigset_t signals) {
  ::sigaddset(&signals, SIGHUP);
  return signals;
}

// Returns the signals that stop the server. They and SIGHUP are blocked here, and so in every later
// thread.
sigset_t PrepareProcess([[maybe_unused]] const Config& config) {
  // If standard output or error were closed, the log would go to the first socket.
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  // Each connection and each spill is a descriptor.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
#ifdef __GLIBC__
  // By default malloc returns a message's pages to the system, and faults in new ones for the next.
  // These thresholds make each arena keep them, so the memory limit decides the number of arenas.
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  ::mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<Index>(config.memory_limit >> 30, 1, 16)));
#endif
  // Debian's abseil checks each of gRPC's locks for deadlock, which makes all threads share a lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t stop;
  ::sigemptyset(&stop);
  ::sigaddset(&stop, SIGTERM);
  ::sigaddset(&stop, SIGINT);
  const sigset_t blocked = WithReload(stop);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return stop;
}

// A server can do without its default spill folder, but not without one that was asked for.
absl::Status CheckSpillFolder(const Config& config) {
  if (config.spill_limit == 0) return absl::OkStatus();
  const std::string folder = config.spill_dir.empty() ? DefaultSpillFolder() : config.spill_dir;
  const absl::StatusOr<File> probe = File::CreateSpill(folder);
  if (!probe.ok()) {
    if (!config.spill_dir.empty()) return Invalid("--spill-dir: ", probe.status().message());
    LogWarning(Cat(probe.status().message(), "; calls that spill will fail, so set --spill-dir"));
  } else if (struct statfs system{};
             ::fstatfs(probe->descriptor(), &system) == 0 &&
             (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)) {
    LogWarning(
        Cat("the spill folder ", folder,
            " is on tmpfs, which is memory beyond --memory-limit; set --spill-dir to a disk"));
  }
  return absl::OkStatus();
}

void WarnOfRisks(const Config& config, const Budget& budget) {
  if (config.memory_limit > UsableMemory() - (Index{128} << 20)) {
    LogWarning(Cat("--memory-limit plus 128 MiB is more than the ", FormatBytes(UsableMemory()),
                   " that this process may use"));
  }
  if (config.kserve_listen && budget.kserve_message < config.kserve_max_message) {
    LogWarning(
        Cat("--memory-limit lowers --kserve-max-message to ", FormatBytes(budget.kserve_message)));
  }
  if (config.listen.IsLoopback() && config.kserve_listen.value_or(config.listen).IsLoopback()) {
    return;
  }
  if (!config.token_file.empty() && config.tls_cert.empty()) {
    LogWarning(
        "listening beyond loopback with a token but without TLS: the token travels in clear");
  }
  if (const std::string grpc = Transport::LibraryVersion();
      ::strverscmp(grpc.c_str(), "1.66") < 0) {
    LogWarning(Cat("listening beyond loopback on gRPC ", grpc,
                   ", which has known remote denials of service; build on 1.66 or newer"));
  }
}

void Drain(const sigset_t& stop, JobRunner& runner, Transport& transport) {
  const Clock::time_point deadline = Clock::now() + runner.config().drain_timeout;
  runner.set_phase(JobRunner::Phase::kDraining);
  const int calls = runner.open_calls();
  LogInfo(Cat("draining ", calls, " calls"));
  transport.StopAccepting();
  // A second signal cuts the wait short.
  constexpr timespec kPause{.tv_nsec = 10'000'000};
  while (runner.open_calls() > 0 && Clock::now() < deadline) {
    if (::sigtimedwait(&stop, nullptr, &kPause) > 0) break;
  }
  runner.set_phase(JobRunner::Phase::kStopping);
  // The grace lets the last bytes and statuses reach their callers.
  const Duration grace = calls > 0 ? 1000ms : 100ms;
  const auto shutdown = std::async(std::launch::async, [&] { transport.Shutdown(grace); });
  const bool stuck = shutdown.wait_for(grace + 2s) == std::future_status::timeout;
  LogInfo("stopped");
  if (stuck) std::_Exit(EXIT_SUCCESS);
}

absl::Status Main(int argc, const char* const* argv) {
  REAXIS_ASSIGN_OR_RETURN(const std::optional<Config> parsed, ParseConfig(argc, argv));
  if (!parsed) return absl::OkStatus();
  const Config& config = *parsed;
  REAXIS_ASSIGN_OR_RETURN(const Budget budget, Budget::Make(config));
  const sigset_t stop = PrepareProcess(config);
  StartLogging(config.log_format, config.log_level);
  REAXIS_RETURN_IF_ERROR(CheckSpillFolder(config));
  std::unique_ptr<TlsFiles> tls;
  if (!config.tls_cert.empty()) {
    REAXIS_ASSIGN_OR_RETURN(tls, TlsFiles::Open(config));
  }
  std::optional<Token> token;
  if (!config.token_file.empty()) {
    const absl::StatusOr<Token> read = Token::Read(config.token_file);
    REAXIS_RETURN_IF_ERROR(WithContext("--token-file", read.status()));
    token = *read;
  }
  WarnOfRisks(config, budget);

  JobRunner runner(config, budget, token);
  if (runner.threads() < config.threads) {
    LogWarning(Cat("the system's limit on tasks leaves no room for ", config.threads,
                   " threads, and each open call needs one more"));
  }
  REAXIS_RETURN_IF_ERROR(WithContext("--pipelines", runner.pipelines().Start()));
  std::string metrics_line;
  if (std::optional<wire::Address> address = config.metrics_listen) {
    const absl::StatusOr<int> port = runner.metrics().Listen(*address);
    REAXIS_RETURN_IF_ERROR(WithContext("--metrics-listen", port.status()));
    address->port = *port;
    metrics_line = Cat("metrics on ", *address, "\n");
  }
  REAXIS_ASSIGN_OR_RETURN(const auto transport, Transport::Start(tls.get(), runner));
  LogInfo(Cat("reaxis ", Version(), " serving with ", runner.threads(), " threads (",
              Executor::InstructionSet(), "), ", FormatBytes(config.memory_limit),
              " of memory and room for ", budget.calls, " calls"));
  const std::string kserve_line =
      config.kserve_listen ? Cat("kserve on ", transport->kserve_address(), "\n") : "";
  std::fputs(Cat("listening on ", transport->address(), "\n", kserve_line, metrics_line).c_str(),
             stdout);
  std::fflush(stdout);

  const sigset_t awaited = WithReload(stop);
  for (int signal = 0; ::sigwait(&awaited, &signal) == 0 && signal == SIGHUP;) {
    runner.pipelines().Reload();
  }
  Drain(stop, runner, *transport);
  return absl::OkStatus();
}

}  // namespace
}  // namespace reaxis::server

int main(int argc, char** argv) {
  const absl::Status status = reaxis::server::Main(argc, argv);
  if (status.ok()) return EXIT_SUCCESS;
  std::fputs(reaxis::Cat("reaxis-server: ", status.message(), "\n").c_str(), stderr);
  return absl::IsInvalidArgument(status) ? 2 : EXIT_FAILURE;
}
