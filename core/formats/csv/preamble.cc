#include "core/formats/csv/preamble.h"

#include <algorithm>
#include <string>

namespace reaxis {
namespace {

class PreambleFinder {
 public:
  PreambleFinder(const Sample& sample, std::optional<bool> header,
                 std::span<const CellRange> picked)
      : sample_(sample), header_(header), picked_(picked) {}

  Preamble Find(const SampleRow* known_heading) const {
    Preamble found = {known_heading};
    for (const SampleRow& row : sample_.rows) {
      if (known_heading != nullptr && row.line <= known_heading->line) continue;
      found.labels = found.heading == nullptr ? 0 : LabelsUnder(*found.heading);
      if (found.heading == nullptr && header_ != false && IsOddHeading(row)) {
        found.heading = &row;
        continue;
      }
      if (IsGapAboveHeading(row)) continue;
      if (HasWords(row, found.labels) && !(found.heading != nullptr && IsSpoiltValue(row))) {
        const bool only_words = row.digits == 0;
        if (IsTitle(row) && (found.heading == nullptr || only_words)) continue;
        if (header_ != false && only_words) {
          // A second row of headings, such as units, says nothing about labels.
          if (found.labels == 0) found.heading = &row;
          continue;
        }
        if (header_ != false && HeadingFollows(row)) continue;
      }
      found.first = &row;
      break;
    }
    return found;
  }

 private:
  const SampleRow* After(const SampleRow& row) const {
    return &row == &sample_.rows.back() ? nullptr : &row + 1;
  }

  bool HasWords(const SampleRow& row, Index labels) const {
    const auto has_word = [&](CellRange cells) {
      const auto end = row.kinds.begin() + std::min(cells.end, std::ssize(row.kinds));
      return cells.first < std::ssize(row.kinds) &&
             std::find(row.kinds.begin() + cells.first, end, CellKind::kWord) != end;
    };
    if (!picked_.empty()) return IsTitle(row) || std::ranges::any_of(picked_, has_word);
    return has_word({labels, row.cells});
  }

  // Words that do not span the table. A spreadsheet pads them with empty cells.
  bool IsTitle(const SampleRow& row) const {
    if (row.Count(CellKind::kWord) == 0) return false;
    if (row.kinds[0] == CellKind::kNumber && sample_.delimiter != ' ') return false;
    if (row.cells != sample_.cells) return true;
    return row.filled < sample_.filled && (picked_.empty() || row.filled <= 2);
  }

  // In a file of one column an empty row is written "", as a missing value is.
  bool IsGapAboveHeading(const SampleRow& row) const {
    const SampleRow* next = After(row);
    return row.cells == 1 && row.first.empty() && next != nullptr && next->digits == 0;
  }

  // In a file of one column, no neighbour shows that "#DIV/0!" or "about 1.5" is not a heading.
  bool IsSpoiltValue(const SampleRow& row) const {
    if (sample_.cells != 1 || header_ == true || row.first.empty()) return false;
    const std::string last_word = row.first.substr(row.first.find_last_of(" <>~") + 1);
    return row.first.find_first_of("#+-0123456789") == 0 ||
           (last_word.find_first_of(".,") != last_word.npos &&
            Classify(last_word) == CellKind::kNumber);
  }

  // R's write.table, and pandas with spaces, leave out the heading of the row labels.
  bool OmitsLabelHeading(const SampleRow& row) const {
    const SampleRow* next = After(row);
    if (next == nullptr || row.cells + 1 != sample_.cells || next->cells != sample_.cells) {
      return false;
    }
    const std::span below(next, &sample_.rows.back() + 1);
    if (row.indented && next->first == "0" && sample_.delimiter == ' ') {
      return (row.digits == 0 || row.counts) && (below.size() == 1 || below[1].first == "1");
    }
    return row.digits == 0 && next->digits > 0 && std::ranges::all_of(below, [](const auto& each) {
             return each.only_first_quoted || each.kinds[0] == CellKind::kWord;
           });
  }

  // A heading that its words alone do not give away.
  bool IsOddHeading(const SampleRow& row) const {
    if (OmitsLabelHeading(row)) return true;
    if (header_ == true) return !IsTitle(row) && !(row.digits > 0 && HeadingFollows(row));
    const SampleRow* next = After(row);
    if (row.kinds[0] != CellKind::kEmpty || next == nullptr || IsTitle(row)) return false;
    return (row.counts && row.cells > 1) || next->only_first_quoted ||
           (next->kinds[0] == CellKind::kWord && next->digits > 0);
  }

  Index LabelsUnder(const SampleRow& heading) const {
    if (heading.cells + 1 == sample_.cells && OmitsLabelHeading(heading)) return 1;
    if (heading.cells != sample_.cells) return 0;
    const auto named =
        std::ranges::find_if(heading.kinds, [](auto kind) { return kind != CellKind::kEmpty; });
    return named == heading.kinds.end() ? 0 : named - heading.kinds.begin();
  }

  // Whether the row is one of those like "Rate,1000" that instruments put above the header.
  bool HeadingFollows(const SampleRow& row) const {
    if (row.kinds[0] != CellKind::kWord) return false;
    for (const SampleRow* next = After(row); next != nullptr; next = After(*next)) {
      if (!HasWords(*next, 0)) {
        const SampleRow& above = *(next - 1);
        return above.digits == 0 && above.cells == sample_.cells;
      }
    }
    return false;
  }

  const Sample& sample_;
  std::optional<bool> header_;
  std::span<const CellRange> picked_;
};

}  // namespace

Preamble FindPreamble(const Sample& sample, std::optional<bool> header,
                      std::span<const CellRange> picked, const SampleRow* known_heading) {
  return PreambleFinder(sample, header, picked).Find(known_heading);
}

}  // namespace reaxis
