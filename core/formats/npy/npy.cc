#include "core/formats/npy/npy.h"

#include "core/base/status.h"
#include "core/formats/raw/raw.h"
#include "core/tensor/shape.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadNpy(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& /*budget*/) {
  REAXIS_ASSIGN_OR_RETURN(NpyHeader header, ParseNpyHeader(input.head(), options.dtype));
  REAXIS_ASSIGN_OR_RETURN(
      auto file, input.Stream(SaturatingAdd(header.data_offset, DataBytes(header.tensor.spec))));
  REAXIS_ASSIGN_OR_RETURN(Input tensor, AttachNpyData(std::move(header), std::move(file)));
  return LoneTensor(std::move(tensor));
}

absl::Status WriteNpy(const Contents& contents, Output& output) {
  const Job& job = contents.jobs[0];
  return WriteAfterHeader(MakeNpyHeader(job.outputs[0].spec), job, output);
}

}  // namespace reaxis
