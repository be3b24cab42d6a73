// The standard health service, grpc.health.v1.
//
// gRPC's own one keeps two threads that poll the sockets. They take that role from the threads that
// serve calls, and each request then has to wake a second thread. This one has a single thread,
// which passes the role on at once.
#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace reaxis::server {

// Answers for the server as a whole, and for one service by its name. Safe across threads.
class Health final : public grpc::Service {
 public:
  // Adds itself to the builder's server, which it must outlive.
  Health(std::string service, grpc::ServerBuilder& builder);
  ~Health() override;

  // Call it once the server has started.
  void Start();

  // From now on the answer is NOT_SERVING, which those who watch are told.
  void StopServing();

  // Call it after the server has shut down, and before that is destroyed.
  void Stop();

 private:
  struct Call;
  struct Event;

  void Accept(bool watches);
  void Handle(const Event& event, bool ok);
  void Answer(Call& call);

  const std::string service_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::mutex mutex_;
  std::list<Call> calls_;
  bool serving_ = true;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace reaxis::server
