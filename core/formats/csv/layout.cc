#include "core/formats/csv/layout.h"

#include <algorithm>
#include <charconv>

#include "core/base/status.h"
#include "core/formats/csv/cells.h"
#include "core/formats/csv/preamble.h"
#include "core/formats/csv/sample.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

std::optional<Index> ParseIndex(std::string_view text) {
  Index value = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || rest != text.data() + text.size()) return std::nullopt;
  return value;
}

// Adds the columns of a number or a slice, and returns false for anything else.
absl::StatusOr<bool> AddNumbered(std::string_view item, Index cells,
                                 std::vector<CellRange>& picked) {
  const auto from_start = [&](Index column) { return column < 0 ? column + cells : column; };
  if (const std::optional<Index> column = ParseIndex(item)) {
    if (*column < -cells || *column >= cells) {
      return Invalid("--columns ", item, " is out of range: the rows have ", cells,
                     " cells, counted from 0");
    }
    picked.push_back({from_start(*column), from_start(*column) + 1});
    return true;
  }
  const std::size_t colon = item.find(':');
  if (colon == item.npos) return false;
  const auto start = colon == 0 ? 0 : ParseIndex(item.substr(0, colon));
  const auto stop = colon + 1 == item.size() ? cells : ParseIndex(item.substr(colon + 1));
  if (!start || !stop) return false;
  const CellRange range = {std::max<Index>(from_start(*start), 0),
                           std::min(from_start(*stop), cells)};
  if (range.first < range.end) picked.push_back(range);
  return true;
}

// The first row with a cell of that text, and which cell.
absl::StatusOr<std::pair<const SampleRow*, Index>> FindHeading(Store& text, const Sample& sample,
                                                               const std::string& name) {
  CellReader reader(text, sample.delimiter);
  std::string headings;
  for (const SampleRow& row : sample.rows) {
    while (reader.NextRow() && reader.line() < row.line) {
    }
    if (row.filled + 1 < sample.filled || row.cells + 1 < sample.cells) continue;
    const bool list = headings.empty() && row.digits == 0;
    while (reader.NextCell()) {
      const Index omitted = row.cells + 1 == sample.cells ? 1 : 0;
      if (reader.text() == name && reader.column() + omitted < sample.cells) {
        return std::pair(&row, reader.column() + omitted);
      }
      if (list && headings.size() < 400) headings += Cat(", ", Quoted(reader.text()));
    }
  }
  return Invalid("--columns names ", Quoted(name), ", ",
                 headings.empty() ? "but there are no headings; give numbers, from 0"
                                  : Cat("which is not among the headings", headings));
}

bool IsEmptyColumn(const Sample& sample, const Preamble& preamble, Index column) {
  const SampleRow* top = preamble.heading != nullptr ? preamble.heading : preamble.first;
  return std::all_of(top, &sample.rows.back() + 1, [&](const SampleRow& row) {
    return column >= row.filled ||
           (column < std::ssize(row.kinds) && row.kinds[column] == CellKind::kEmpty);
  });
}

// Leaves out row labels, columns that hold nothing and have no heading, and those that a
// delimiter at the end of each row makes.
void DropUnwantedColumns(const Sample& sample, const Preamble& preamble, CsvLayout& layout) {
  Index end = layout.cells;
  while (end > 1 && IsEmptyColumn(sample, preamble, end - 1)) --end;
  const bool headed = preamble.heading != nullptr && preamble.heading->cells == layout.cells;
  Index first = preamble.labels;
  for (Index cell = first; headed && cell < std::min(end, SampleRow::kMostCells); ++cell) {
    if (!IsEmptyColumn(sample, preamble, cell)) continue;
    layout.map.Keep({std::exchange(first, cell + 1), cell});
    layout.map.MarkEmpty({cell, cell + 1});
  }
  layout.map.Keep({first, end});
  layout.map.MarkEmpty({std::max(first, end), layout.cells});
  if (preamble.labels > 0) {
    layout.notes.push_back(Cat("skipped the row labels in ",
                               preamble.labels == 1 ? "the first column" : "the first columns",
                               " (--columns picks others)"));
  }
  if (const Index empty = layout.map.empty_cells(); empty > 0) {
    layout.notes.push_back(Cat("skipped ", empty, empty == 1 ? " empty column" : " empty columns",
                               " (--columns : keeps all)"));
  }
}

absl::Status KeepColumns(std::span<const CellRange> picked, CsvLayout& layout) {
  for (const CellRange cells : picked) {
    if (cells.end > layout.cells) {
      return Invalid("line ", layout.first_line, ", column ", layout.cells + 1,
                     ": a ragged row, without the cell that --columns asks for");
    }
    if (!layout.map.Keep(cells)) return Invalid("--columns picks a column twice");
  }
  return absl::OkStatus();
}

// "1,5" on every line is two integers or one decimal number.
absl::Status WeighIntegerPairs(const Sample& sample, const Preamble& preamble, CsvLayout& layout) {
  const std::span rows(preamble.first, &sample.rows.back() + 1);
  if (preamble.heading != nullptr || !std::ranges::all_of(rows, &SampleRow::plain_pair)) {
    return absl::OkStatus();
  }
  const SampleRow* above = preamble.first == sample.rows.data() ? nullptr : preamble.first - 1;
  const bool one_heading =
      above != nullptr && above->cells == 1 && above->first.find(' ') == std::string::npos;
  if (one_heading || std::ranges::any_of(rows, &SampleRow::padded_pair)) {
    return Invalid("line ", layout.first_line, " on could be one column with decimal commas, or ",
                   "two of integers; pass --decimal , or --delimiter ,");
  }
  layout.notes.emplace_back("read two columns of integers (--decimal , reads one of decimals)");
  return absl::OkStatus();
}

void NotePreamble(const Sample& sample, const Preamble& preamble, CsvLayout& layout) {
  const Index others = preamble.first - sample.rows.data() - (preamble.heading != nullptr ? 1 : 0);
  if (others > 0) {
    layout.notes.push_back(Cat("skipped ", others, others == 1 ? " title line" : " title lines",
                               " above the numbers"));
  }
  if (preamble.heading != nullptr) {
    layout.notes.push_back(Cat("skipped the header on line ", preamble.heading->line,
                               preamble.heading->digits > 0 ? " (--no-header keeps it)" : ""));
  }
}

// pandas' index looks like any other column once it has a name.
bool FirstColumnNumbersRows(const Sample& sample, const Preamble& preamble) {
  const std::span rows(preamble.first, &sample.rows.back() + 1);
  Index next = rows[0].first == "1" ? 1 : 0;
  return preamble.heading != nullptr && preamble.labels == 0 && rows.size() > 2 &&
         rows[0].cells > 1 &&
         std::ranges::all_of(rows, [&](const SampleRow& row) { return row.first == Cat(next++); });
}

absl::Status ObserveDecimals(Store& text, const Sample& sample, CsvLayout& layout) {
  CellReader reader(text, layout.delimiter);
  while (reader.NextRow() && reader.line() <= sample.rows.back().line) {
    while (reader.line() >= layout.first_line && reader.NextCell() &&
           reader.column() < std::min(layout.cells, SampleRow::kMostCells)) {
      if (layout.map.ColumnOf(reader.column()) >= 0) {
        layout.decimal.Observe(reader.text());
      }
    }
  }
  return reader.status();
}

}  // namespace

absl::StatusOr<CsvLayout> FindCsvLayout(const std::shared_ptr<Store>& text,
                                        const ReadOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const Sample sample, TakeSample(text, options));
  if (sample.cells == 0) {
    return Invalid("it has no numbers",
                   sample.rows.empty() ? ""
                                       : Cat(": line ", sample.rows.back().line, ", column 1 is ",
                                             Quoted(sample.rows.back().first, 40),
                                             "; check --delimiter, or pass --shape for raw data"));
  }
  std::vector<CellRange> picked;
  const SampleRow* named_heading = nullptr;
  for (const std::string& item : options.columns) {
    REAXIS_ASSIGN_OR_RETURN(const bool numbered, AddNumbered(item, sample.cells, picked));
    if (numbered) continue;
    REAXIS_ASSIGN_OR_RETURN(const auto place, FindHeading(*text, sample, item));
    named_heading = std::max(named_heading, place.first, std::less());
    picked.push_back({place.second, place.second + 1});
  }
  if (!options.columns.empty() && picked.empty()) return Invalid("--columns picks no column");

  const Preamble preamble = FindPreamble(sample, options.header, picked, named_heading);
  if (preamble.first == nullptr) return Invalid("it has no row of numbers below its header");
  const SampleRow& first = *preamble.first;
  CsvLayout layout = {.delimiter = sample.delimiter,
                      .first_line = first.line,
                      .cells = first.cells,
                      .header_settled = options.header || preamble.heading != nullptr};
  layout.first_row_counts = !layout.header_settled && first.counts && first.first == "0";
  NotePreamble(sample, preamble, layout);
  if (picked.empty()) {
    DropUnwantedColumns(sample, preamble, layout);
    if (!layout.header_settled && first.kinds[0] == CellKind::kEmpty) {
      layout.notes.push_back(Cat("read line ", first.line, " as data (--header skips it)"));
    }
    if (FirstColumnNumbersRows(sample, preamble)) {
      layout.notes.emplace_back("read the first column as data (--columns 1: skips it)");
    }
  } else {
    REAXIS_RETURN_IF_ERROR(KeepColumns(picked, layout));
  }
  if (layout.delimiter == ',' && !options.delimiter && !options.decimal && picked.empty() &&
      (!options.dtype || IsFloat(*options.dtype))) {
    REAXIS_RETURN_IF_ERROR(WeighIntegerPairs(sample, preamble, layout));
  }
  if (!options.decimal) REAXIS_RETURN_IF_ERROR(ObserveDecimals(*text, sample, layout));
  return layout;
}

}  // namespace reaxis
