#include "core/base/status.h"
#include "core/formats/csv/csv.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

class CsvSink final : public TextSink {
 public:
  CsvSink(Output& output, char delimiter) : TextSink(output), delimiter_(delimiter) {}

 private:
  absl::Status StartOutput(int /*output*/, const TensorSpec& spec, std::string& /*text*/) override {
    dtype_ = spec.dtype;
    columns_ = spec.shape.size() == 2 ? spec.shape[1] : 1;
    return absl::OkStatus();
  }

  void AddElement(const std::byte* element, std::string& text) override {
    AppendElement(dtype_, element, text);
    if (++column_ == columns_) column_ = 0;
    text += column_ == 0 ? '\n' : delimiter_;
  }

  char delimiter_;
  DType dtype_ = DType::kFloat64;
  Index columns_ = 0;
  Index column_ = 0;
};

}  // namespace

absl::Status WriteCsv(const Contents& contents, char delimiter, Output& output) {
  const Job& job = contents.jobs[0];
  if (const TensorSpec& spec = job.outputs[0].spec; spec.shape.size() > 2) {
    return Invalid("a table has rank 2 at most, and this is ", spec,
                   "; end the chain with reshape(-1,", spec.shape.back(),
                   "), or write npy or json");
  }
  CsvSink sink(output, delimiter);
  REAXIS_RETURN_IF_ERROR(job.run(sink));
  return sink.Finish();
}

}  // namespace reaxis
