// A caller of KServe's ModelInfer, on a connection of its own.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "bench/service/timing.h"

namespace grpc {
class Channel;
}

namespace reaxis::bench {

class KserveCaller {
 public:
  explicit KserveCaller(const std::string& address);

  // Gives the bytes of the first output. As our own client does, it tries a busy server four times.
  absl::StatusOr<std::string> Infer(const char* model, const Matrix& matrix,
                                    std::chrono::milliseconds patience) const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace reaxis::bench
