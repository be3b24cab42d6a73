// A folder of pipelines. Each NAME.chain is a program that callers run by its name, and each
// NAME.npy is a resident tensor, which any program reads as @NAME.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "reaxis/io.h"

namespace reaxis {

// Copies share the tensors' stores. Its const functions and those stores are safe across threads.
class PipelineFolder {
 public:
  template <typename T>
  using ByName = std::map<std::string, T, std::less<>>;

  // KServe's model of this name runs the caller's own chain, so no pipeline may have it.
  static constexpr std::string_view kReservedName = "reaxis";

  // Parses each program and opens each tensor, whose data stays in its file. Links are followed.
  // Hidden files and those of other extensions are passed over. Any failure is INVALID_ARGUMENT,
  // and names the file, and in a program the line.
  static absl::StatusOr<PipelineFolder> Load(const std::string& path);

  // Returns the text of a program, which lasts as long as this does.
  absl::StatusOr<std::string_view> Find(std::string_view name) const;

  // Appends the tensors that the chain reads and that are not among `inputs`. No tensor ever stands
  // in for a missing first input.
  void AddTensors(const Chain& chain, std::vector<Input>& inputs) const;

  const ByName<std::string>& pipelines() const { return pipelines_; }
  const ByName<Input>& tensors() const { return tensors_; }

  // Gives a tensor another store of the same bytes.
  void SetStore(const std::string& name, std::shared_ptr<Store> store);

 private:
  absl::Status AddFiles(const std::string& path);

  ByName<std::string> pipelines_;
  ByName<Input> tensors_;
};

}  // namespace reaxis
