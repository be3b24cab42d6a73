#include "core/formats/tiff/description.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"

namespace reaxis {
namespace {

// What lies between the first `start` and the next of `ends`, or nothing without a `start`.
std::string_view Between(std::string_view text, std::string_view start, std::string_view ends) {
  const std::size_t found = text.find(start);
  if (found == text.npos) return "";
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find_first_of(ends));
}

// Gives -1 for a text that is no count.
Index CountOr(std::string_view text, Index absent) {
  Index count = 0;
  if (text.empty()) return absent;
  return absl::SimpleAtoi(ToAbsl(text), &count) && count >= 0 ? count : -1;
}

bool AreExtents(const Shape& shape) {
  return std::ranges::all_of(shape, [](Index extent) { return extent > 0; }) && SizeFits(shape, 1);
}

Shape WithoutOnes(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

// As in {"shape": [10, 512, 512]}, or from old versions shape=(10, 512, 512).
DescribedStack OfTifffile(std::string_view text, const Shape& page) {
  DescribedStack stack{.may_be_unlisted = text.find("\"truncated\": true") != text.npos,
                       .writer = "tifffile"};
  const std::string_view list = text.starts_with('{')
                                    ? Between(text.substr(text.find("\"shape\":")), "[", "]")
                                    : Between(text, "(", ")");
  for (const absl::string_view item : absl::StrSplit(ToAbsl(list), ',', absl::SkipWhitespace())) {
    if (Rank(stack.shape) == kMaxRank) return stack;
    stack.shape.push_back(CountOr(FromAbsl(item), -1));
  }
  // A tool that crops or turns an image often keeps its description.
  const Shape all = WithoutOnes(stack.shape);
  const Shape last = WithoutOnes(page);
  if (AreExtents(stack.shape) && all.size() >= last.size() &&
      std::equal(last.rbegin(), last.rend(), all.rbegin())) {
    stack.pages = ElementCount(all) / ElementCount(last);
    stack.axes = absl::AsciiStrToLower(ToAbsl(Between(text, "\"axes\": \"", "\"")));
  }
  return stack;
}

// The axes that a list of pages stands for, from the slowest to the fastest.
struct PageAxes {
  Shape extents;
  std::string letters;
};

// `order` has a letter for each of the three, from the fastest to the slowest.
PageAxes InOrder(std::string_view order, Index channels, Index slices, Index frames) {
  if (!std::ranges::is_permutation(order, std::string_view("czt"))) order = "czt";
  PageAxes axes{.letters = {order.rbegin(), order.rend()}};
  for (const char axis : axes.letters) {
    axes.extents.push_back(axis == 'c' ? channels : (axis == 'z' ? slices : frames));
  }
  return axes;
}

DescribedStack StackOf(const PageAxes& leading, const Shape& page, std::string_view writer) {
  DescribedStack stack{ShapeOfPages(page, leading.extents), ElementCount(leading.extents)};
  stack.writer = writer;
  for (std::size_t axis = 0; axis < leading.letters.size(); ++axis) {
    if (leading.extents[axis] > 1) stack.axes += leading.letters[axis];
  }
  stack.axes += Cat(page[0] > 1 ? "s" : "", page[1] > 1 ? "z" : "", "yx", page[4] > 1 ? "s" : "");
  return stack;
}

// Lines such as "slices=10".
DescribedStack OfImageJ(std::string_view text, const Shape& page, Index listed_pages) {
  const auto value = [&](const char* key) { return Between(text, Cat("\n", key, "="), "\n"); };
  const Index slices = CountOr(value("slices"), 1);
  const Index frames = CountOr(value("frames"), 1);
  Index channels = CountOr(value("channels"), 1);
  if (!AreExtents({channels, slices, frames})) return {.writer = "ImageJ"};
  // Some writers call the samples of a page channels.
  const bool counts_pages = CountOr(value("images"), 1) == slices * frames;
  if (channels == page[0] || (counts_pages && channels == page[4])) channels = 1;
  PageAxes leading =
      InOrder(absl::AsciiStrToLower(ToAbsl(value("order"))), channels, slices, frames);
  if (ElementCount(leading.extents) == 1) {
    const Index images = std::max<Index>(CountOr(value("images"), 1), 1);
    leading = {{listed_pages > 1 ? listed_pages : images}, "i"};
  }
  DescribedStack stack = StackOf(leading, page, "ImageJ");
  stack.may_be_unlisted = listed_pages == 1;
  return stack;
}

// XML, of which the first Pixels element counts. Each TiffData in it puts a page in its place.
DescribedStack OfOme(std::string_view text, const Shape& page) {
  const auto attribute = [](std::string_view element, std::string_view name) {
    return Between(element, Cat(" ", name, "="), " /");
  };
  const auto unquoted = [](std::string_view value) {
    return value.size() < 2 ? value : value.substr(1, value.size() - 2);
  };
  const auto count = [&](std::string_view element, std::string_view name, Index absent) {
    return CountOr(unquoted(attribute(element, name)), absent);
  };
  const std::string pixels = Cat(" ", Between(text, "Pixels ", ">"));
  const std::string axes =
      absl::AsciiStrToLower(ToAbsl(unquoted(attribute(pixels, "DimensionOrder"))));
  const PageAxes leading = InOrder(std::string_view(axes).substr(std::min<Index>(axes.size(), 2)),
                                   count(pixels, "SizeC", -1) / (page[0] * page[4]),
                                   count(pixels, "SizeZ", -1), count(pixels, "SizeT", -1));
  if (!AreExtents(leading.extents) || !axes.starts_with("xy") || axes.size() != 5) {
    return {.writer = "OME"};
  }
  text = text.substr(0, text.find("Pixels>"));
  for (std::size_t at = 0; (at = text.find("TiffData ", at + 1)) != text.npos;) {
    const std::string_view element = Between(text.substr(at), "TiffData", "<>");
    Index place = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Index first =
          count(element, std::string("First") + absl::ascii_toupper(leading.letters[axis]), 0);
      if (first < 0 || first >= leading.extents[axis]) return {.writer = "OME"};
      place = place * leading.extents[axis] + first;
    }
    if (place != count(element, "IFD", 0)) return {.writer = "OME"};
  }
  return StackOf(leading, page, "OME");
}

}  // namespace

DescribedStack DescribeStack(std::string_view description, const Shape& page, Index listed_pages) {
  if (description.starts_with("shape=") ||
      (description.starts_with('{') && description.find("\"shape\":") != description.npos)) {
    return OfTifffile(description, page);
  }
  if (description.starts_with("ImageJ=") || description.starts_with("SCIFIO=")) {
    return OfImageJ(description, page, listed_pages);
  }
  if (FromAbsl(absl::StripTrailingAsciiWhitespace(ToAbsl(description))).ends_with("OME>")) {
    return OfOme(description, page);
  }
  return {};
}

Shape ShapeOfPages(const Shape& page, Shape leading) {
  leading.insert(leading.end(), {page[0], page[1]});
  Shape shape = WithoutOnes(std::move(leading));
  shape.insert(shape.end(), {page[2], page[3]});
  if (page[4] > 1) shape.push_back(page[4]);
  return shape;
}

}  // namespace reaxis
