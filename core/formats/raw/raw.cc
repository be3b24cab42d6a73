#include "core/formats/raw/raw.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/io/output.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadRaw(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& /*budget*/) {
  if (!options.dtype) return Invalid("raw data needs --dtype, as in --dtype int16 --shape -1,64");
  const TensorSpec asked = {*options.dtype, options.shape.value_or(Shape{-1})};
  const Index offset = options.offset.value_or(0);
  if (std::ranges::count(asked.shape, -1) > 1) {
    return Invalid("--shape ", asked.shape, " has more than one -1");
  }
  TensorSpec spec = asked;
  const auto open_extent = std::ranges::find(spec.shape, -1);
  const bool open = open_extent != spec.shape.end();
  if (open) *open_extent = 1;
  // All of the data, or one step along the open extent.
  REAXIS_ASSIGN_OR_RETURN(const Index unit, ByteSize(spec));
  if (open && unit == 0) {
    return Invalid("--shape ", asked.shape, " has a 0, so -1 could be anything");
  }
  if (unit > kMaxIndex - offset) return Invalid("--offset ", offset, " and ", asked, " overflow");

  REAXIS_ASSIGN_OR_RETURN(auto store, open ? input.Whole() : input.Stream(offset + unit));
  const Index bytes = store->size() - offset;
  if (bytes < 0) return Invalid("--offset ", offset, " is past its ", store->size(), " bytes");
  const std::string has = Cat("it has ", bytes, " bytes", offset > 0 ? " after the offset" : "");
  if (open) {
    if (const Index over = bytes % unit; over != 0) {
      return Invalid(has, ", and ", asked, " takes a multiple of ", unit, ": ", over,
                     " left over, or ", unit - over, " short; check --dtype, --shape and --offset");
    }
    *open_extent = bytes / unit;
  } else if (bytes != unit) {
    return Invalid(has, ", and ", asked, " takes ", unit, ": ",
                   bytes > unit ? Cat(bytes - unit, " left over") : Cat(unit - bytes, " short"),
                   "; check --dtype, --shape and --offset");
  }
  return LoneTensor({.spec = std::move(spec),
                     .store = MakeWindow(std::move(store), offset, bytes),
                     .big_endian = options.big_endian.value_or(options.big_endian_dtype)});
}

absl::Status WriteRaw(const Contents& contents, Output& output) {
  return WriteAfterHeader("", contents.jobs[0], output);
}

absl::Status WriteAfterHeader(std::string_view header, const Job& job, Output& output) {
  const Index start = std::ssize(header);
  REAXIS_RETURN_IF_ERROR(output.Reserve(SaturatingAdd(start, DataBytes(job.outputs[0].spec))));
  REAXIS_RETURN_IF_ERROR(output.Append(header));
  WriterSink sink(output, job.outputs, {start});
  return job.run(sink);
}

}  // namespace reaxis
