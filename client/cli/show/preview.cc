#include "client/cli/show/preview.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/cli/show/numerals.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

// NumPy's defaults.
constexpr Index kMostInFull = 1000;
constexpr Index kEdgeItems = 3;
constexpr std::size_t kLineWidth = 75;
// NumPy has no such bound, and prints all of a tensor with many short axes.
constexpr Index kMostShown = 10'000;

// How many indices are shown at the start of one axis, and how many at its end.
struct Edges {
  Index extent;
  Index head;
  Index tail;

  Index count() const { return head + tail; }
  Index At(Index i) const { return i < head ? i : extent - count() + i; }
};

std::vector<Edges> ChooseEdges(const Shape& shape) {
  const bool shorten = ElementCount(shape) > kMostInFull;
  std::vector<Edges> axes(shape.size());
  Index shown = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const Index extent = shape[axis];
    Edges& edges = axes[axis];
    edges = shorten && extent > 2 * kEdgeItems ? Edges{extent, kEdgeItems, kEdgeItems}
                                               : Edges{extent, extent, 0};
    if (shown * edges.count() > kMostShown) edges = {extent, 1, 0};
    shown *= edges.count();
  }
  return axes;
}

// The shown elements of one result.
class Preview {
 public:
  explicit Preview(const TensorSpec& spec) : spec_(spec), size_(ElementSize(spec.dtype)) {
    if (ElementCount(spec.shape) == 0) return;
    axes_ = ChooseEdges(spec.shape);
    offsets_ = {0};
    for (const Edges& edges : axes_) {
      std::vector<Index> longer;
      for (const Index offset : offsets_) {
        for (Index i = 0; i < edges.count(); ++i) {
          longer.push_back(offset * edges.extent + edges.At(i) * size_);
        }
      }
      offsets_ = std::move(longer);
    }
    elements_.resize(offsets_.size() * size_);
  }

  void Keep(Index offset, std::span<const std::byte> bytes) {
    const Index end = offset + std::ssize(bytes);
    for (auto at = std::ranges::upper_bound(offsets_, offset - size_);
         at != offsets_.end() && *at < end; ++at) {
      const Index from = std::max(*at, offset);
      std::ranges::copy(bytes.subspan(from - offset, std::min(*at + size_, end) - from),
                        elements_.begin() + (at - offsets_.begin()) * size_ + (from - *at));
    }
  }

  std::string Text() const {
    if (elements_.empty()) return "[]";
    if (axes_.empty()) return ScalarNumeral(spec_.dtype, elements_.data());
    const std::vector<std::string> numerals = AlignedNumerals(spec_.dtype, elements_);
    std::span<const std::string> rest = numerals;
    return Block(0, rest);
  }

 private:
  // Takes the numerals of one block along `axis` from the front of `rest`.
  std::string Block(std::size_t axis, std::span<const std::string>& rest) const {
    const Edges& edges = axes_[axis];
    const std::size_t axes_below = axes_.size() - axis - 1;
    std::vector<std::string> items;
    for (Index i = 0; i < edges.count(); ++i) {
      items.push_back(axes_below > 0 ? Block(axis + 1, rest) : rest[0]);
      if (axes_below == 0) rest = rest.subspan(1);
      if (i + 1 == edges.head && edges.count() < edges.extent) items.emplace_back("...");
    }
    const std::string indent(axis + 1, ' ');
    std::string text = "[" + items[0];
    std::size_t column = axis + text.size();
    for (const std::string& item : std::span(items).subspan(1)) {
      column += 1 + item.size();
      if (axes_below > 0) {
        text += std::string(axes_below, '\n') + indent;
      } else if (column + axes_.size() > kLineWidth) {  // Leaves room for the closing brackets.
        absl::StripTrailingAsciiWhitespace(&text);
        text += "\n" + indent;
        column = indent.size() + item.size();
      } else {
        text += ' ';
      }
      text += item;
    }
    return text + "]";
  }

  TensorSpec spec_;
  Index size_;
  std::vector<Edges> axes_;
  std::vector<Index> offsets_;  // Ascending.
  std::vector<std::byte> elements_;
};

class PreviewSink final : public Sink {
 public:
  Access access() const override { return Access::kRandom; }

  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    previews.clear();
    for (const OutputSpec& output : outputs) previews.emplace_back(output.spec);
    return absl::OkStatus();
  }

  absl::Status Write(int output, Index offset, const SharedBytes& data) override {
    previews[output].Keep(offset, data.bytes);
    return absl::OkStatus();
  }

  std::vector<Preview> previews;
};

}  // namespace

absl::Status PrintPreviews(std::span<const Job> jobs) {
  std::string_view gap;
  for (const Job& job : jobs) {
    PreviewSink sink;
    REAXIS_RETURN_IF_ERROR(job.run(sink));
    EraseProgress();
    for (std::size_t i = 0; i < std::min(job.outputs.size(), sink.previews.size()); ++i) {
      const auto& [name, spec] = job.outputs[i];
      const std::string heading = jobs.size() > 1 || job.outputs.size() > 1
                                      ? Cat(gap, Printable(name, 200), ": ", spec, "\n")
                                      : "";
      REAXIS_RETURN_IF_ERROR(Print(Cat(heading, sink.previews[i].Text(), "\n")));
      gap = "\n";
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis::cli
