#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/pages.h"
#include "core/formats/tiff/segments.h"
#include "core/formats/tiff/tiff.h"
#include "core/io/concurrent_store.h"

namespace reaxis {
namespace {

// Ranges of a file, end to end. Plain pages are read through this at any offset, as npy is.
class JoinedRanges final : public ConcurrentStore {
 public:
  JoinedRanges(std::shared_ptr<Store> file, std::span<const ByteRange> ranges, Index size)
      : file_(std::move(file)), size_(size) {
    parts_.reserve(ranges.size());
    Index end = 0;
    for (const ByteRange& range : ranges) {
      const Index shift = range.offset - end;
      parts_.push_back({end += range.size, shift});
    }
  }

  Index size() const override { return size_; }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    for (auto part = PartAt(offset); !into.empty(); ++part) {
      const Index length = std::min(std::ssize(into), part->end - offset);
      REAXIS_RETURN_IF_ERROR(file_->Read(offset + part->shift, into.first(length)));
      offset += length;
      into = into.subspan(length);
    }
    return absl::OkStatus();
  }

  void Prefetch(Index offset, Index size) override {
    const auto part = PartAt(offset);
    file_->Prefetch(offset + part->shift, std::min(size, part->end - offset));
  }

  absl::Status Finish() override { return file_->Finish(); }

 private:
  struct Part {
    Index end;
    Index shift;  // From an offset here to that in the file.
  };

  const Part* PartAt(Index offset) const {
    return std::to_address(std::ranges::upper_bound(parts_, offset, {}, &Part::end));
  }

  const std::shared_ptr<Store> file_;
  const Index size_;
  std::vector<Part> parts_;
};

// Chooses the shape, and leaves in `pages` the count of those that it takes.
absl::StatusOr<DescribedStack> ChooseStack(TiffPages& pages, Index file_size, std::string& note) {
  const Shape& page = pages.kind.shape;
  DescribedStack stack = DescribeStack(pages.description, page, pages.count + pages.others);
  const Index page_bytes = DataBytes({pages.dtype, page});
  const bool is_one_run = pages.kind.is_plain() && pages.ranges[0].size >= page_bytes;
  if (stack.may_be_unlisted && stack.pages > 1 && is_one_run) {
    const ByteRange all{pages.ranges[0].offset, SaturatingMultiply(stack.pages, page_bytes)};
    if (all.size > file_size - all.offset) {
      return Invalid("the TIFF is cut short: ", stack.writer, " describes it as ", stack.shape,
                     ", and it ends after ", file_size, " bytes");
    }
    pages.others += std::exchange(pages.count, stack.pages) - 1;
    pages.ranges = {all};
    return stack;
  }
  if (stack.pages > 0 && stack.pages <= pages.count) {
    pages.others += std::exchange(pages.count, stack.pages) - stack.pages;
    return stack;
  }
  if (!stack.writer.empty()) {
    note =
        Cat("took its pages as they come, for they are not as ", stack.writer, " describes them");
  }
  return DescribedStack{ShapeOfPages(page, {pages.count})};
}

// None unless each axis has a letter of its own.
std::vector<std::string> NamesOfAxes(const DescribedStack& stack) {
  std::vector<std::string> names;
  for (const char letter : stack.axes) {
    if (letter < 'a' || letter > 'z' || std::ranges::count(stack.axes, letter) > 1) return {};
    names.emplace_back(1, letter);
  }
  if (names.size() != stack.shape.size()) return {};
  return names;
}

std::string CodecText(const PageKind& kind) {
  if (kind.is_plain()) return "";
  return Cat(CompressionName(kind.compression), kind.is_tiled ? " in tiles of " : " in strips of ",
             ShapeOfPages(kind.segment, {}));
}

}  // namespace

absl::StatusOr<TensorFile> ReadTiff(FileOrPipe& input, const ReadOptions& /*options*/,
                                    HeaderBudget& budget) {
  if (!IsTiff(input.head())) return Invalid("it does not start as a TIFF file does");
  REAXIS_ASSIGN_OR_RETURN(std::shared_ptr<Store> file, input.Whole());
  REAXIS_ASSIGN_OR_RETURN(TiffPages pages, FindPages(*file, budget));
  std::string note;
  REAXIS_ASSIGN_OR_RETURN(const DescribedStack stack, ChooseStack(pages, file->size(), note));
  Input tensor{.spec = {pages.dtype, stack.shape}, .axis_names = NamesOfAxes(stack)};
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize(tensor.spec));
  if (pages.others > 0) {
    AddToNote(note, Cat("skipped ", Counted(pages.others, "page"), " outside its first series"));
  }
  Variable variable{
      .shape = stack.shape, .axis_names = tensor.axis_names, .codec = CodecText(pages.kind)};
  if (pages.kind.is_plain()) {
    tensor.store = std::make_shared<JoinedRanges>(std::move(file), pages.ranges, size);
    tensor.big_endian = pages.big_endian;
  } else {
    pages.description = std::string();
    REAXIS_ASSIGN_OR_RETURN(tensor.store,
                            MakeSegmentStore(std::move(file), std::move(pages), input.name()));
  }
  TensorFile contents = LoneTensor(std::move(tensor), std::move(note));
  contents.members[0].variable = std::make_shared<Variable>(std::move(variable));
  return contents;
}

}  // namespace reaxis
