#include "core/formats/csv/layout.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "absl/strings/ascii.h"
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

// The cells of a number or a slice. Gives nothing for any other item, which is then a heading.
absl::StatusOr<std::optional<CellRange>> ParseNumbered(std::string_view item, Index cells) {
  const auto from_start = [&](Index column) { return column < 0 ? column + cells : column; };
  if (const std::optional<Index> column = ParseIndex(item)) {
    if (*column < -cells || *column >= cells) {
      return Invalid("--columns ", item, " is out of range: the rows have ", cells,
                     " cells, counted from 0");
    }
    return CellRange{from_start(*column), from_start(*column) + 1};
  }
  const std::size_t colon = item.find(':');
  if (colon == item.npos) return std::nullopt;
  const auto start = colon == 0 ? 0 : ParseIndex(item.substr(0, colon));
  const auto stop = colon + 1 == item.size() ? cells : ParseIndex(item.substr(colon + 1));
  if (!start || !stop) return std::nullopt;
  return CellRange{std::max<Index>(from_start(*start), 0), std::min(from_start(*stop), cells)};
}

// Where a heading first stands.
struct Place {
  const SampleRow* row = nullptr;
  Index cell = 0;
};

// Finds all the headings in one pass, and returns a list of some that there are. A heading that is
// found only in another letter case is noted under its lower case in `folded`.
std::string FindHeadings(Store& text, const Sample& sample, const TableOptions& options,
                         std::map<std::string, Place, std::less<>>& exact,
                         std::map<std::string, Place, std::less<>>& folded) {
  CellReader reader(text, sample.delimiter, options);
  std::string list;
  bool in_table = false;  // From here on, a row with values is no heading.
  for (const SampleRow& row : sample.rows) {
    if (row.filled + 1 < sample.filled || row.cells + 1 < sample.cells) continue;
    if (in_table && row.digits > 0) continue;
    in_table |= row.words_end == 0 || (row.digits == 0 && row.filled >= sample.filled);
    while (reader.NextRow() && reader.line() < row.line) {
    }
    const bool listing = list.empty() && row.digits == 0;
    while (reader.NextCell()) {
      const Place place = {&row, reader.column() + (row.cells + 1 == sample.cells ? 1 : 0)};
      const auto note = [&](auto& places, std::string_view name) {
        const auto found = places.find(name);
        if (found != places.end() && found->second.row == nullptr) found->second = place;
      };
      if (place.cell >= sample.cells) break;
      note(exact, reader.text());
      note(folded, absl::AsciiStrToLower(ToAbsl(reader.text())));
      if (listing && list.size() < 400) list += Cat(", ", Quoted(reader.text()));
    }
  }
  return list;
}

// Adds the cells that --columns picks. Returns the lowest row whose headings it names, or null.
absl::StatusOr<const SampleRow*> PickColumns(Store& text, const Sample& sample,
                                             const TableOptions& options, ColumnMap& map) {
  std::map<std::string, Place, std::less<>> exact;
  std::map<std::string, Place, std::less<>> folded;
  for (const std::string& item : options.columns) {
    REAXIS_ASSIGN_OR_RETURN(const auto numbered, ParseNumbered(item, sample.cells));
    if (numbered) continue;
    exact[item];
    folded[absl::AsciiStrToLower(item)];
  }
  const std::string list = exact.empty() ? "" : FindHeadings(text, sample, options, exact, folded);
  const SampleRow* named = nullptr;
  for (const std::string& item : options.columns) {
    std::optional<CellRange> cells = *ParseNumbered(item, sample.cells);
    if (!cells) {
      const Place place =
          exact[item].row != nullptr ? exact[item] : folded[absl::AsciiStrToLower(item)];
      if (place.row == nullptr) {
        return Invalid("--columns names ", Quoted(item), ", ",
                       list.empty() ? "but there are no headings; give numbers, from 0"
                                    : Cat("which is not among the headings", list));
      }
      named = std::max(named, place.row, std::less());
      cells = {place.cell, place.cell + 1};
    }
    if (!map.Keep(*cells)) return Invalid("--columns picks a column twice");
  }
  if (!options.columns.empty() && map.columns() == 0) return Invalid("--columns picks no column");
  return named;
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
    AddToNote(layout.note, Cat("skipped the row labels in the first column",
                               preamble.labels == 1 ? "" : "s", " (--columns picks others)"));
  }
  if (const Index empty = layout.map.empty_cells(); empty > 0) {
    AddToNote(layout.note,
              Cat("skipped ", Counted(empty, "empty column"), " (--columns : keeps all)"));
  }
  // pandas' index looks like any other column once it has a name.
  const std::span rows(preamble.first, &sample.rows.back() + 1);
  Index next = rows[0].first == "1" ? 1 : 0;
  if (preamble.heading != nullptr && preamble.labels == 0 && rows.size() > 2 && layout.cells > 1 &&
      std::ranges::all_of(rows, [&](const SampleRow& row) { return row.first == Cat(next++); })) {
    AddToNote(layout.note, "read the first column as data (--columns 1: skips it)");
  }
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
  if (layout.map.columns() == 2) {
    AddToNote(layout.note, "read two columns of integers (--decimal , reads one of decimals)");
  }
  return absl::OkStatus();
}

// pandas heads its columns 0,1,2,… by default, and that row looks like data. It is taken for the
// header above decimals.
absl::Status WeighCountingRow(const Sample& sample, Preamble& preamble, std::string& note) {
  const SampleRow& first = *preamble.first;
  if (preamble.heading != nullptr || !first.counts || first.first != "0") return absl::OkStatus();
  const std::span below(&first + 1, &sample.rows.back() + 1);
  const Index decimals = std::ranges::count_if(below, &SampleRow::has_fraction);
  if (first.cells == 1 && decimals > 0 && std::ranges::any_of(below, [](const SampleRow& row) {
        return row.numbers.count > 0 && !row.has_fraction;
      })) {
    return Invalid("the 0 on line ", first.line, " could be pandas' header, or the first value; ",
                   "pass --header or --no-header");
  }
  if (decimals > 0) preamble.heading = preamble.first++;
  AddToNote(note, Cat("took 0,1,2,... on line ", first.line,
                      decimals > 0 ? " for pandas' header (--no-header keeps it)"
                                   : " for data, not pandas' header (--header skips it)"));
  return absl::OkStatus();
}

std::string PreambleNote(const Sample& sample, const Preamble& preamble, bool settled) {
  std::string note;
  const auto& [heading, first, labels] = preamble;
  if (const Index titles = first - sample.rows.data() - (heading != nullptr ? 1 : 0); titles > 0) {
    AddToNote(note, Cat("skipped ", Counted(titles, "title line"), " above the numbers"));
  }
  if (heading != nullptr) {
    AddToNote(note, Cat("skipped the header on line ", heading->line,
                        heading->digits > 0 ? " (--no-header keeps it)" : ""));
  } else if (!settled && (first->kinds[0] == CellKind::kEmpty || first->words_end > 0)) {
    AddToNote(note, Cat("read line ", first->line, " as data (--header skips it)"));
  }
  return note;
}

absl::Status ObserveDecimals(Store& text, const Sample& sample, const TableOptions& options,
                             CsvLayout& layout) {
  CellReader reader(text, layout.delimiter, options);
  while (reader.NextRow() && reader.line() <= sample.rows.back().line) {
    while (reader.line() >= layout.first_line && !reader.is_comment() && reader.NextCell() &&
           reader.column() < std::min(layout.cells, SampleRow::kMostCells)) {
      if (layout.map.ColumnOf(reader.column()) >= 0) layout.decimal.Observe(reader.text());
    }
  }
  return reader.status();
}

absl::Status NoNumbers(const Sample& sample) {
  return Invalid(
      "it has no numbers",
      sample.likeliest_word.empty() ? "" : Cat(": ", sample.likeliest_word, "; check --delimiter"),
      sample.comments == 0 ? ""
                           : Cat("; it has ", Counted(sample.comments, "comment line"),
                                 ", which --comment none reads as rows"));
}

}  // namespace

absl::StatusOr<CsvLayout> FindCsvLayout(const std::shared_ptr<Store>& text,
                                        const ReadOptions& options) {
  const TableOptions& table = options.table;
  REAXIS_ASSIGN_OR_RETURN(const Sample sample, TakeSample(text, table));
  if (sample.cells == 0) return NoNumbers(sample);
  CsvLayout layout = {.delimiter = sample.delimiter};
  REAXIS_ASSIGN_OR_RETURN(const SampleRow* named, PickColumns(*text, sample, table, layout.map));
  REAXIS_ASSIGN_OR_RETURN(Preamble preamble, FindPreamble(sample, table, named));
  layout.note = PreambleNote(sample, preamble, table.header.has_value());
  layout.cells = preamble.first->cells;
  layout.first_line = preamble.first->line;

  if (table.columns.empty()) {
    DropUnwantedColumns(sample, preamble, layout);
  } else if (layout.cells != sample.cells) {
    return Invalid("line ", layout.first_line, ": a ragged row: it has ",
                   Counted(layout.cells, "cell"), ", and most have ", sample.cells);
  }
  if (layout.delimiter == ',' && !table.delimiter && !table.decimal &&
      (!options.dtype || IsFloat(*options.dtype))) {
    REAXIS_RETURN_IF_ERROR(WeighIntegerPairs(sample, preamble, layout));
  }
  if (!table.header) REAXIS_RETURN_IF_ERROR(WeighCountingRow(sample, preamble, layout.note));
  layout.first_line = preamble.first->line;
  layout.heading_line = preamble.heading != nullptr ? preamble.heading->line : 0;
  layout.starts_with_number = preamble.first->kinds[0] == CellKind::kNumber;

  const std::vector<int> balance = ValuesOverWords(sample, preamble.first);
  for (Index cell = 0; cell < std::ssize(balance); ++cell) {
    if (balance[cell] < 0) layout.word_columns.push_back(cell);
  }
  const auto late = std::find_if(preamble.first, &sample.rows.back(), [&](const SampleRow& row) {
    return row.digits == 0 && row.words_end == sample.cells && sample.cells > 1;
  });
  if (late != &sample.rows.back()) layout.late_heading_line = late->line;
  if (!table.decimal) REAXIS_RETURN_IF_ERROR(ObserveDecimals(*text, sample, table, layout));
  return layout;
}

}  // namespace reaxis
