// What the text formats share: elements on their way from text to a spool, and from a run to text.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/text/element.h"
#include "core/io/output.h"
#include "core/io/spool.h"

namespace reaxis {

// Parses elements of one dtype, and gathers them in a spool.
class ElementCollector {
 public:
  // Puts the elements into `spool` from byte `start` on. Without a dtype they are float64.
  ElementCollector(std::optional<DType> dtype, std::shared_ptr<Spool> spool, Index start = 0);

  DType dtype() const { return dtype_; }

  // As ParseElement. It also keeps count of integers that the default dtype had to round.
  Parsed Parse(std::string_view text, std::byte* element);

  // The error for a number that the dtype cannot hold.
  absl::Status Misfit(std::string_view text) const;

  absl::Status Append(const std::byte* element);

  // The store has the elements appended before the last Flush.
  absl::Status Flush();
  std::shared_ptr<Store> store() const { return MakeWindow(spool_, start_, end_ - start_); }

  // What the user should know about rounding, or empty.
  std::string Note() const;

 private:
  DType dtype_;
  bool by_default_;
  Index rounded_ = 0;
  std::vector<std::byte> pending_;
  std::shared_ptr<Spool> spool_;
  Index start_;
  Index end_;
};

// Turns results into text, element by element, however the writes cut them.
class TextSink : public Sink {
 public:
  explicit TextSink(Output& output) : output_(output) {}

  Access access() const final { return Access::kSequential; }
  absl::Status Begin(std::span<const OutputSpec> outputs) final;
  absl::Status Write(int output, Index offset, const SharedBytes& data) final;

  // Called once the run has ended well.
  absl::Status Finish();

 protected:
  // Each adds to `text`. Every output is started and ended, even one without elements.
  virtual absl::Status StartOutput(int output, const TensorSpec& spec, std::string& text) = 0;
  virtual void AddElement(const std::byte* element, std::string& text) = 0;
  virtual void EndOutput(std::string& /*text*/) {}

 private:
  absl::Status AdvanceTo(int output);

  Output& output_;
  std::vector<OutputSpec> outputs_;
  int current_ = -1;
  std::vector<std::byte> partial_;
  std::string text_;
};

}  // namespace reaxis
