// The server's folder of pipelines: loads it, brings its tensors into memory, and loads it again.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "core/pipelines/folder.h"
#include "core/tensor/buffer.h"
#include "server/config.h"
#include "server/limits/admission.h"
#include "server/metrics.h"

namespace reaxis::server {

// A tensor's memory is reserved from `admission`, and goes back when the last call that reads it
// has ended. Until there is room for a new tensor beside those, it is read from its file.
// Safe across threads.
class Pipelines {
 public:
  Pipelines(const Config& config, Admission& admission, BufferPool& pool, Metrics& metrics)
      : config_(config), admission_(admission), pool_(pool), metrics_(metrics) {}
  ~Pipelines();

  // Loads the folder, if --pipelines names one. Call it once, before any call is served.
  absl::Status Start();

  // Returns at once, and the log tells the outcome. After a failure the earlier set stays.
  void Reload();

  // The set as it is now, which never changes. Calls keep only the parts that they use.
  std::shared_ptr<const PipelineFolder> current() const;

 private:
  void Tend();
  absl::Status Load();
  void FinishLoading(Duration patience);
  absl::Status BringIntoMemory(PipelineFolder& folder, Duration patience);
  absl::StatusOr<std::shared_ptr<Store>> ReadIntoMemory(Store& file, Duration patience);
  void Publish(PipelineFolder folder);
  absl::Status Stopping() const;

  const Config& config_;
  Admission& admission_;
  BufferPool& pool_;
  Metrics& metrics_;
  // Whether a tensor of the current set is still waiting for memory. Only the loader uses it.
  bool incomplete_ = false;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<const PipelineFolder> current_ = std::make_shared<PipelineFolder>();
  bool reload_wanted_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace reaxis::server
