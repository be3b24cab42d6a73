#include "core/formats/csv/sample.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/csv/cells.h"

namespace reaxis {
namespace {

// A sample ends at whichever comes first, once it has the fewest rows.
constexpr std::size_t kMostRows = 2000;
constexpr Index kMostCells = 100'000;
constexpr std::size_t kFewestRows = 8;
// The delimiter is chosen on this much of the text.
constexpr Index kVoteBytes = Index{512} << 10;

bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

SampleRow ReadRow(CellReader& reader, Sample& sample, Index& most_digits) {
  SampleRow row = {.line = reader.line(), .indented = reader.indented()};
  for (; reader.NextCell(); ++row.cells) {
    const std::string_view cell = reader.text();
    if (!cell.empty() || reader.quoted()) row.filled = row.cells + 1;
    if (row.cells == 0) {
      row.first = cell.substr(0, 80);
      row.only_first_quoted = reader.quoted();
    } else if (row.cells == 1) {
      row.only_first_quoted &= !reader.quoted();
      row.plain_pair = IsDigits(row.first.substr(row.first.starts_with('-') ? 1 : 0)) &&
                       IsDigits(cell) && !reader.quoted();
      row.padded_pair = row.plain_pair && cell.size() > 1 && cell[0] == '0';
    }
    if (row.counts && (row.cells > 0 || !cell.empty())) {
      row.counts = cell == Cat(row.cells - (row.first.empty() ? 1 : 0));
    }
    if (row.cells >= SampleRow::kMostCells) continue;
    const Index digits = std::ranges::count_if(cell, absl::ascii_isdigit);
    const std::optional<double> number = ValueOf(cell);
    row.kinds.push_back(number ? CellKind::kNumber : Classify(cell));
    if (number) row.numbers.Add(*number);
    row.has_fraction |= number && cell.find_first_of(".,eE") != cell.npos;
    if (row.kinds.back() != CellKind::kWord) {
      row.digits += cell.empty() ? 0 : std::max<Index>(digits, 1);
      continue;
    }
    if (row.words_end == 0) row.first_word = cell.substr(0, 80);
    row.words_end = row.cells + 1;
    row.numbered_word |= digits > 0;
    if (digits > most_digits || sample.likeliest_word.empty()) {
      most_digits = digits;
      sample.likeliest_word =
          Cat("line ", row.line, ", column ", row.cells + 1, " is ", Quoted(cell, 40));
    }
  }
  row.plain_pair &= row.cells == 2;
  return row;
}

// After an error, which it leaves in `status`, it still gives the rows that came before.
Sample ReadSample(Store& text, char delimiter, const TableOptions& options, absl::Status& status) {
  Sample sample = {delimiter};
  CellReader reader(text, delimiter, options);
  std::map<Index, Index> rows_of_width;
  Index most = 0;
  Index most_digits = 0;
  for (Index cells = 0; sample.rows.size() < kMostRows &&
                        (cells < kMostCells || sample.rows.size() < kFewestRows) &&
                        reader.NextRow();) {
    sample.comments += reader.is_comment() ? 1 : 0;
    if (reader.is_comment()) continue;
    SampleRow row = ReadRow(reader, sample, most_digits);
    if (row.filled == 0) continue;
    cells += row.cells;
    // A tie goes to the later row, since titles come first.
    if (row.digits > 0 && ++rows_of_width[row.cells] >= most) {
      most = rows_of_width[row.cells];
      sample.cells = row.cells;
    }
    sample.rows.push_back(std::move(row));
  }
  for (const SampleRow& row : sample.rows) {
    if (row.digits > 0 && row.cells == sample.cells) {
      sample.filled = std::max(sample.filled, row.filled);
    }
  }
  status = reader.status();
  return sample;
}

// The right delimiter leaves the most digits within numbers, in rows of one width.
char ChooseDelimiter(Store& start, const TableOptions& options) {
  const std::optional<char> decimal = options.decimal;
  char best = 0;
  Index best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (options.comment.value_or("").find(delimiter) != std::string::npos) continue;
    absl::Status ignored;
    const Sample sample = ReadSample(start, delimiter, options, ignored);
    if (sample.cells < 2) continue;
    // With a decimal comma, commas delimit only where numbers are in quotes.
    if (delimiter == decimal && std::ranges::any_of(sample.rows, &SampleRow::plain_pair)) continue;
    Index score = 0;
    for (const SampleRow& row : sample.rows) score += row.cells == sample.cells ? row.digits : 0;
    if (score > best_score) {
      best_score = score;
      best = delimiter;
    }
  }
  return best != 0 ? best : decimal == ',' ? ';' : ',';
}

}  // namespace

void Trend::Add(double number) {
  if (!std::isfinite(number)) return;
  if (count == 1) step = number - last;
  if (count >= 1) {
    steady &= (number - last) * step > 0;
    regular &= std::abs(number - last - step) <= 1e-6 * std::abs(step);
  }
  low = count == 0 ? number : std::min(low, number);
  high = count == 0 ? number : std::max(high, number);
  last = number;
  ++count;
}

absl::StatusOr<Sample> TakeSample(const std::shared_ptr<Store>& text, const TableOptions& options) {
  const char delimiter =
      options.delimiter
          ? *options.delimiter
          : ChooseDelimiter(*MakeWindow(text, 0, std::min(kVoteBytes, text->size())), options);
  absl::Status status;
  Sample sample = ReadSample(*text, delimiter, options, status);
  REAXIS_RETURN_IF_ERROR(status);
  return sample;
}

}  // namespace reaxis
