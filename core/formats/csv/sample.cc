#include "core/formats/csv/sample.h"

#include <algorithm>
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

SampleRow ReadRow(CellReader& reader) {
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
    row.kinds.push_back(Classify(cell));
    if (row.kinds.back() == CellKind::kNumber) {
      row.digits += std::max<Index>(std::ranges::count_if(cell, absl::ascii_isdigit), 1);
    } else if (row.kinds.back() != CellKind::kWord && !cell.empty()) {
      ++row.digits;
    }
  }
  row.plain_pair &= row.cells == 2;
  return row;
}

// Gives the rows up to an error too.
Sample ReadSample(Store& text, char delimiter, absl::Status& status) {
  Sample sample = {delimiter};
  CellReader reader(text, delimiter);
  std::map<Index, Index> rows_of_width;
  Index most = 0;
  for (Index cells = 0; sample.rows.size() < kMostRows &&
                        (cells < kMostCells || sample.rows.size() < kFewestRows) &&
                        reader.NextRow();) {
    SampleRow row = ReadRow(reader);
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
char ChooseDelimiter(Store& start, std::optional<char> decimal) {
  char best = 0;
  Index best_score = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    absl::Status ignored;
    const Sample sample = ReadSample(start, delimiter, ignored);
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

Index SampleRow::Count(CellKind kind) const { return std::ranges::count(kinds, kind); }

absl::StatusOr<Sample> TakeSample(const std::shared_ptr<Store>& text, const ReadOptions& options) {
  const char delimiter =
      options.delimiter ? *options.delimiter
                        : ChooseDelimiter(*MakeWindow(text, 0, std::min(kVoteBytes, text->size())),
                                          options.decimal);
  absl::Status status;
  Sample sample = ReadSample(*text, delimiter, status);
  REAXIS_RETURN_IF_ERROR(status);
  return sample;
}

}  // namespace reaxis
