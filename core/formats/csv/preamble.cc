#include "core/formats/csv/preamble.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/status.h"

namespace reaxis {
namespace {

using Row = const SampleRow*;

class PreambleFinder {
 public:
  PreambleFinder(const Sample& sample, const TableOptions& options)
      : sample_(sample), options_(options), end_(sample.rows.data() + sample.rows.size()) {}

  absl::StatusOr<Preamble> Find(Row named) {
    Row floor = named != nullptr ? named + 1 : sample_.rows.data();  // No row above it is data.
    if (named != nullptr) headings_.push_back(named);
    Row first = floor;
    for (; first != end_; ++first) {
      if (headings_.empty() && options_.header != false && IsOddHeading(first)) {
        headings_.push_back(first);
        floor = first + 1;
      } else if (!Skips(first)) {
        break;
      }
    }
    if (first == end_) return Invalid("it has no row of numbers below its header");
    REAXIS_ASSIGN_OR_RETURN(first, TakeBackLabelledRows(floor, first));
    if (headings_.empty() && !options_.header && first + 1 != end_) {
      REAXIS_ASSIGN_OR_RETURN(const bool is_heading, HeadsWithNumbers(first));
      if (is_heading) headings_.push_back(first++);
    }
    return Preamble{headings_.empty() ? nullptr : headings_.back(), first, Labels()};
  }

 private:
  bool Skips(Row row) {
    // In a file of one column an empty row is written "", as a missing value is.
    if (row->cells == 1 && row->first.empty()) return row + 1 != end_ && row[1].digits == 0;
    if (row->words_end <= Labels() || (!headings_.empty() && IsSpoiltValue(row))) return false;
    if (IsTitle(row) && (headings_.empty() || row->digits == 0)) return true;
    if (options_.header == false) return false;
    if (row->digits > 0) return IsSetting(row);
    // A second row of headings, such as units, says nothing about labels.
    if (Labels() == 0) headings_.push_back(row);
    return true;
  }

  // Words that do not span the table. A spreadsheet pads them with empty cells.
  bool IsTitle(Row row) const {
    if (row->words_end == 0) return false;
    if (row->kinds[0] == CellKind::kNumber &&
        (sample_.delimiter != ' ' || row->numbers.count >= sample_.cells)) {
      return false;
    }
    return row->cells != sample_.cells || row->filled < sample_.filled;
  }

  // Whether the row is one of those like "Rate,1000" that instruments put above the header.
  bool IsSetting(Row row) const {
    const Row next = std::find_if(row, end_, [](const SampleRow& each) {
      return each.kinds[0] == CellKind::kNumber || each.words_end == 0;
    });
    return next != row && next != end_ && next[-1].digits == 0 && next[-1].cells == sample_.cells &&
           !IsTitle(next - 1);
  }

  // In a file of one column, no neighbour shows that "#DIV/0!" or "about 1.5" is not a heading.
  bool IsSpoiltValue(Row row) const {
    if (sample_.cells != 1 || options_.header == true) return false;
    const std::string last_word = row->first.substr(row->first.find_last_of(" <>~") + 1);
    return row->first.find_first_of("#+-0123456789") == 0 ||
           (last_word.find_first_of(".,") != last_word.npos && ValueOf(last_word));
  }

  // R's write.table, and pandas with spaces, leave out the heading of the row labels.
  bool OmitsLabelHeading(Row row) const {
    const std::span below(row + 1, end_);
    if (below.empty() || row->cells + 1 != sample_.cells || below[0].cells != sample_.cells) {
      return false;
    }
    if (row->indented && below[0].first == "0" && sample_.delimiter == ' ') {
      return (row->digits == 0 || row->counts) && (below.size() == 1 || below[1].first == "1");
    }
    return row->digits == 0 && below[0].digits > 0 && std::ranges::all_of(below, IsLabelled);
  }

  static bool IsLabelled(const SampleRow& row) {
    return row.only_first_quoted || row.kinds[0] == CellKind::kWord;
  }

  // A heading that its words alone do not give away.
  bool IsOddHeading(Row row) const {
    if (OmitsLabelHeading(row)) return true;
    if (IsTitle(row)) return false;
    if (options_.header == true) return row->digits == 0 || !IsSetting(row);
    return row->kinds[0] == CellKind::kEmpty && row + 1 != end_ &&
           ((row->counts && row->cells > 1) || (IsLabelled(row[1]) && row[1].digits > 0));
  }

  Index Labels() const {
    if (headings_.empty()) return 0;
    const Row heading = headings_.back();
    if (heading->cells != sample_.cells) return OmitsLabelHeading(heading) ? 1 : 0;
    const auto named =
        std::ranges::find_if(heading->kinds, [](auto kind) { return kind != CellKind::kEmpty; });
    return named == heading->kinds.end() ? 0 : named - heading->kinds.begin();
  }

  // Where rows have labels, one that lacks some of its numbers looks like a title. Below a heading
  // it is taken for a row all the same.
  absl::StatusOr<Row> TakeBackLabelledRows(Row floor, Row first) {
    if (first->words_end == 0 || sample_.cells == 1) return first;
    const std::vector<int> balance = ValuesOverWords(sample_, first);
    const auto could_be_data = [&](Row row) {
      if (headings_.empty() && row[1].line > row->line + 1) return false;  // A gap sets it apart.
      if (row->cells != sample_.cells) return row->digits > 0 && headings_.empty();
      for (Index i = 0; i < std::ssize(balance); ++i) {
        const bool numeric = balance[i] > 0 || first->Kind(i) != CellKind::kWord;
        if (numeric && row->Kind(i) == CellKind::kWord) return false;
      }
      return true;
    };
    Row top = first;
    while (top > floor && could_be_data(top - 1)) --top;
    std::erase_if(headings_, [&](Row heading) { return heading >= top; });
    const bool nearly_full = top->cells == sample_.cells && top->digits > 0 && top->filled > 2;
    if (top == first || nearly_full || !headings_.empty() || options_.skip_rows) return top;
    return Invalid("line ", top->line, " could be a title, or a row with cells missing; pass ",
                   "--skip-rows ", first->line - 1, " to skip it, or --skip-rows ", top->line - 1);
  }

  // Columns are often headed by years or wavelengths. A first row of words and numbers is such a
  // heading if two things show it, and is refused if only one does.
  absl::StatusOr<bool> HeadsWithNumbers(Row row) const {
    if (row->words_end == 0 || row->cells != sample_.cells || row[1].numbers.count == 0) {
      return false;
    }
    const std::span below(row + 1, end_);
    const std::vector<int> balance = ValuesOverWords(sample_, row + 1);
    Index word = 0;  // The first one above a column of nothing but values.
    while (word < row->words_end &&
           (row->kinds[word] != CellKind::kWord || balance[word] < std::ssize(below))) {
      ++word;
    }
    const bool misplaced = word < row->words_end;
    const bool other_label =
        !row->numbered_word && std::ranges::all_of(below, &SampleRow::numbered_word);

    const Trend& own = row->numbers;
    double low = below[0].numbers.low;
    double high = below[0].numbers.high;
    for (const SampleRow& each : below) {
      if (each.numbers.count == 0) continue;
      low = std::min(low, each.numbers.low);
      high = std::max(high, each.numbers.high);
    }
    const double margin = 10 * (high - low);
    const bool apart = own.count >= 2 && own.steady && margin > 0 &&
                       (own.low > high + margin || own.high < low - margin);
    const auto is_scale = [](const Trend& trend) {
      return trend.steady && trend.regular &&
             (trend.count >= 3 || (trend.count == 2 && trend.step == 1 && trend.low >= 1000));
    };
    const bool scale = is_scale(own) && !is_scale(below[0].numbers);

    if ((apart && (scale || misplaced || other_label)) || (scale && misplaced)) return true;
    if (!apart && !misplaced && !(scale && (other_label || own.low >= 100))) return false;
    if (!misplaced || std::ranges::count(row->kinds, CellKind::kWord) > 1) {
      return Invalid("line ", row->line, " could be a header of numbers, or a row of the table; ",
                     "pass --header or --no-header");
    }
    return Invalid("line ", row->line, ", column ", word + 1, ": ", Quoted(row->first_word, 40),
                   " is not a number; --header skips this row, and --no-header keeps it");
  }

  const Sample& sample_;
  const TableOptions& options_;
  Row end_;
  std::vector<Row> headings_;  // The rows that have looked like one. The last counts.
};

}  // namespace

absl::StatusOr<Preamble> FindPreamble(const Sample& sample, const TableOptions& options,
                                      const SampleRow* named) {
  return PreambleFinder(sample, options).Find(named);
}

std::vector<int> ValuesOverWords(const Sample& sample, const SampleRow* first) {
  std::vector<int> balance(std::min(sample.cells, SampleRow::kMostCells));
  for (const SampleRow& row : std::span(first, sample.rows.data() + sample.rows.size())) {
    for (std::size_t i = 0; i < std::min(balance.size(), row.kinds.size()); ++i) {
      if (row.kinds[i] != CellKind::kEmpty) balance[i] += row.kinds[i] == CellKind::kWord ? -1 : 1;
    }
  }
  return balance;
}

}  // namespace reaxis
