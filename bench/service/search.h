#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reaxis/client.h"
#include "reaxis/engine.h"
#include "tests/server/process.h"

namespace reaxis::bench {

// The ten nearest of a random float32 corpus of [200000,256], which lies both in this process and,
// as a resident tensor, in a server.
class ResidentSearch {
 public:
  ResidentSearch();

  std::vector<Tensor> InProcess(Index queries);
  std::vector<Tensor> OnServer(Index queries);

 private:
  Input Queries(Index count) const;

  std::vector<float> numbers_;  // The corpus, and then the queries.
  Input corpus_;
  Engine engine_;
  std::optional<testing::Server> server_;
  std::unique_ptr<Client> client_;
};

}  // namespace reaxis::bench
