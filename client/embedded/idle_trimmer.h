// Gives a pool's kept buffers back to the system once nothing has used the pool for a while.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/tensor/buffer.h"

namespace reaxis::embedded {

// Its thread exists only while a trim is due. Safe across threads.
class IdleTrimmer {
 public:
  explicit IdleTrimmer(BufferPool& pool) : pool_(pool) {}

  // Says that a buffer may just have gone back to the pool.
  void NoteUse();

 private:
  void TrimWhenDue(const std::stop_token& stop);

  BufferPool& pool_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::chrono::steady_clock::time_point due_;
  bool is_waiting_ = false;
  std::jthread thread_;
};

}  // namespace reaxis::embedded
