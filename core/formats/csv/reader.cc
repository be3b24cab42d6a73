#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/csv/cells.h"
#include "core/formats/csv/csv.h"
#include "core/formats/csv/layout.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

class TableReader {
 public:
  TableReader(Store& text, CsvLayout layout, const ReadOptions& options, SpoolSpace& space)
      : layout_(std::move(layout)),
        options_(options.table),
        cells_(text, layout_.delimiter, options_, options.progress),
        elements_(options.dtype, std::make_shared<Spool>(space)),
        element_size_(ElementSize(elements_.dtype())),
        row_(layout_.map.reorders() ? layout_.map.columns() * element_size_ : 0),
        decimal_(options_.decimal.value_or(0)) {}

  absl::StatusOr<TensorFile> Read() {
    REAXIS_RETURN_IF_ERROR(DecideDecimal());
    while (cells_.NextRow()) {
      if (cells_.is_comment()) {
        REAXIS_RETURN_IF_ERROR(SkipComment());
      } else if (cells_.line() >= layout_.first_line) {
        REAXIS_RETURN_IF_ERROR(ReadRow());
      } else {
        while (cells_.NextCell()) REAXIS_RETURN_IF_ERROR(CheckQuotes());
      }
    }
    REAXIS_RETURN_IF_ERROR(cells_.status());
    REAXIS_RETURN_IF_ERROR(elements_.Flush());
    const TensorSpec spec = {elements_.dtype(), {rows_, layout_.map.columns()}};
    return LoneTensor({.spec = spec, .store = elements_.store()}, Note());
  }

 private:
  absl::Status At(Index column, const absl::Status& status) const {
    return WithContext(Cat("line ", cells_.line(), ", column ", column + 1), status);
  }

  absl::Status DecideDecimal() {
    if (decimal_ != 0) return absl::OkStatus();
    REAXIS_ASSIGN_OR_RETURN(decimal_, layout_.decimal.Decide(layout_.delimiter));
    return absl::OkStatus();
  }

  // Where the first column is not read, a label such as "#" or "%" makes a row look like a comment.
  absl::Status SkipComment() {
    ++comments_;
    if (options_.comment || cells_.line() < layout_.heading_line || layout_.map.ColumnOf(0) >= 0) {
      return absl::OkStatus();
    }
    const std::string label(cells_.text());
    // A row of numbers that someone has commented out leaves no doubt.
    const std::size_t unmarked = std::min(label.find_first_not_of("#%/ "), label.size());
    if (layout_.starts_with_number && ValueOf(label.substr(unmarked))) return absl::OkStatus();
    bool has_value = false;
    while (cells_.NextCell()) {
      if (layout_.map.ColumnOf(cells_.column()) < 0) continue;
      const CellKind kind = Classify(cells_.text());
      if (kind == CellKind::kWord) return absl::OkStatus();
      has_value |= kind != CellKind::kEmpty;
    }
    if (!has_value || cells_.column() + 1 != layout_.cells) return absl::OkStatus();
    return Invalid("line ", cells_.line(), " could be a comment, or a row with the label ",
                   Quoted(label, 40), "; pass --comment none to read it, or --comment ",
                   Quoted(label.substr(0, 1)));
  }

  // Two labels that start with a quote would make one cell of all the rows between them.
  absl::Status CheckQuotes() const {
    const std::string_view cell = cells_.text();
    if (!cells_.quoted() || options_.quote || cell.find_first_of("\r\n") == cell.npos) {
      return absl::OkStatus();
    }
    const bool spaces = layout_.delimiter == ' ';
    Index pieces = 0;
    bool has_number = false;
    const std::string breaks = Cat("\r\n", spaces ? " \t" : std::string(1, layout_.delimiter));
    for (const auto piece :
         absl::StrSplit(ToAbsl(cell), absl::ByAnyChar(breaks), absl::SkipWhitespace())) {
      ++pieces;
      has_number = has_number || ValueOf(FromAbsl(absl::StripAsciiWhitespace(piece)));
    }
    const Index gaps = spaces ? pieces : std::ranges::count(cell, layout_.delimiter);
    if (!has_number || gaps < std::max<Index>(layout_.cells - 1, 1)) return absl::OkStatus();
    return At(cells_.column(), Invalid("the quotes here enclose what could be rows of the table; ",
                                       "pass --quote none to read them, or --quote '\"'"));
  }

  absl::Status ReadRow() {
    const std::string_view label = cells_.text();
    const bool is_total =
        layout_.map.ColumnOf(0) < 0 && absl::StartsWithIgnoreCase(ToAbsl(label), "total");
    if (!label.empty()) total_line_ = is_total ? cells_.line() : 0;
    Index done = 0;  // Empty cells wait until the row is known not to be empty.
    while (cells_.NextCell()) {
      if (cells_.quoted()) REAXIS_RETURN_IF_ERROR(CheckQuotes());
      if (done == 0 && cells_.text().empty() && !cells_.quoted()) continue;
      if (done == 0) REAXIS_RETURN_IF_ERROR(SettleEmptyRows());
      for (; done < cells_.column(); ++done) REAXIS_RETURN_IF_ERROR(AddCell(done, ""));
      REAXIS_RETURN_IF_ERROR(AddCell(done++, cells_.text()));
    }
    REAXIS_RETURN_IF_ERROR(cells_.status());
    if (done == 0) {
      ++pending_empty_rows_;
      // Blank lines at the end are never rows, but lines of delimiters may be.
      return cells_.column() > 0 ? SettleEmptyRows() : absl::OkStatus();
    }
    // Some programs end only some rows with a delimiter.
    while (layout_.map.ColumnOf(done) == ColumnMap::kEmpty) ++done;
    if (done < layout_.cells) return Ragged(done, done);
    return EndRow();
  }

  absl::Status SettleEmptyRows() {
    for (; pending_empty_rows_ > 0; --pending_empty_rows_) {
      if (!options_.keep_empty_rows) {
        ++skipped_empty_rows_;
        continue;
      }
      for (Index cell = 0; cell < layout_.cells; ++cell) REAXIS_RETURN_IF_ERROR(AddCell(cell, ""));
      REAXIS_RETURN_IF_ERROR(EndRow());
    }
    return absl::OkStatus();
  }

  absl::Status EndRow() {
    for (std::size_t at = 0; at < row_.size(); at += element_size_) {
      REAXIS_RETURN_IF_ERROR(elements_.Append(&row_[at]));
    }
    ++rows_;
    return absl::OkStatus();
  }

  absl::Status Ragged(Index column, Index cells) const {
    const bool maybe_decimals = layout_.delimiter == ',' && cells + layout_.cells == 3;
    return At(column, Invalid("a ragged row: it has ", Counted(cells, "cell"), ", and line ",
                              layout_.first_line, " has ", layout_.cells,
                              maybe_decimals ? "; for decimal commas pass --decimal ," : ""));
  }

  absl::Status AddCell(Index column, std::string_view cell) {
    if (column >= layout_.cells) {
      while (cells_.NextCell()) {
      }
      return Ragged(column, cells_.column() + 1);
    }
    const Index slot = layout_.map.ColumnOf(column);
    if (slot == ColumnMap::kEmpty && !cell.empty()) {
      return At(column, Invalid("a value in a column that was empty at first; pass --columns"));
    }
    if (slot < 0) return absl::OkStatus();
    std::array<std::byte, kLargestElement> lone;
    std::byte* element = row_.empty() ? lone.data() : &row_[slot * element_size_];
    if (const absl::Status status = Convert(column, cell, element); !status.ok()) {
      return At(column, status);
    }
    return row_.empty() ? elements_.Append(element) : absl::OkStatus();
  }

  absl::Status Convert(Index column, std::string_view cell, std::byte* element) {
    if (decimal_ == 0 && cell.find_first_of(".,") != cell.npos) {
      layout_.decimal.Observe(cell);
      REAXIS_RETURN_IF_ERROR(DecideDecimal());
    }
    if (decimal_ != ',' && elements_.Parse(cell, element) == Parsed::kOk) return absl::OkStatus();

    const Grouping grouping = Respell(cell, decimal_ == ',' ? ',' : '.', plain_);
    Parsed parsed = elements_.Parse(plain_, element);
    if (parsed == Parsed::kNotANumber) {
      if (cell.empty() || IsMissing(cell)) {
        ++missing_;
        if (elements_.Parse("nan", element) == Parsed::kOk) return absl::OkStatus();
        return Invalid(cell.empty() ? "an empty cell" : Printable(cell), " is NaN, which ",
                       elements_.dtype(), " cannot hold; pass a float --dtype");
      }
      if (BooleanDigit(cell).empty()) return NotANumber(column, cell);
      saw_boolean_ = true;
      parsed = elements_.Parse(BooleanDigit(cell), element);
    }
    if (grouping != Grouping::kNone) {
      saw_grouping_ |= grouping == Grouping::kCertain || options_.decimal.has_value() ||
                       layout_.decimal.saw_certain_grouping();
      if (!saw_grouping_) {
        return Invalid(Quoted(cell), " has another mark than the numbers before it; if ",
                       "that marks thousands, pass --decimal ", std::string(1, decimal_));
      }
    }
    return parsed == Parsed::kOk ? absl::OkStatus() : elements_.Misfit(cell);
  }

  absl::Status NotANumber(Index column, std::string_view cell) {
    const std::string shown = Cat(Quoted(cell, 40), " is not a number");
    if (Classify(cell) == CellKind::kNumber) {
      if (cell.find_last_of("ij)") + 1 == cell.size()) return elements_.Misfit(cell);
      return Invalid(shown, " where '", decimal_ == ',' ? "," : ".",
                     "' marks decimals; --decimal sets the mark");
    }
    if (IsList(cell) || (cell.starts_with('[') && ValueOf(cell.substr(1)))) {
      return Invalid(Quoted(cell, 40), " is a list in brackets, and a cell must hold one number; ",
                     "give each number a column, or save the table as JSON Lines");
    }
    if (const Index late = layout_.late_heading_line; cells_.line() <= late) {
      return Invalid(shown, "; if the header is on line ", late, ", pass --skip-rows ", late - 1);
    }
    const std::vector<Index>& words = layout_.word_columns;
    std::string others;
    Index next = 0;
    for (const Index word : words) {
      if (next < word) others += Cat(",", next == 0 ? "" : Cat(next), ":", word);
      next = word + 1;
    }
    if (next < layout_.cells) others += Cat(",", next, ":");
    const bool may_be_header = rows_ == 0 && layout_.heading_line == 0 && !options_.header;
    return Invalid(
        shown, may_be_header ? "; --header skips this row" : "",
        std::ranges::binary_search(words, column) && !others.empty()
            ? Cat("; --columns ", Printable(others.substr(1), 200), " leaves out the words")
            : "");
  }

  std::string Note() const {
    std::string note = layout_.note;
    const auto add = [&](bool condition, const auto&... parts) {
      if (condition) AddToNote(note, Cat(parts...));
    };
    add(total_line_ > 0, "read the totals on line ", total_line_,
        " as data (slice(:-1) drops them)");
    add(comments_ > 0, "skipped ", Counted(comments_, "comment line"));
    add(skipped_empty_rows_ > 0, "skipped ", Counted(skipped_empty_rows_, "empty row"),
        " (--keep-empty-rows reads NaN)");
    const bool guessed = !options_.decimal && decimal_ != 0;
    add(guessed && decimal_ == ',', "read decimal commas (--decimal sets the mark)");
    add(guessed && decimal_ == '.' && layout_.delimiter == ';' && !layout_.decimal.certain(),
        "read decimal points (--decimal , takes them for thousands)");
    add(!options_.decimal && saw_grouping_, "dropped thousands marks");
    add(missing_ > 0, "read ", Counted(missing_, "empty or NA cell"), " as NaN");
    add(saw_boolean_ && elements_.dtype() != DType::kBool, "read true and false as 1 and 0");
    add(!elements_.Note().empty(), elements_.Note());
    return note;
  }

  CsvLayout layout_;
  const TableOptions& options_;
  CellReader cells_;
  ElementCollector elements_;
  Index element_size_;
  std::vector<std::byte> row_;  // Only where columns are reordered.
  std::string plain_;
  char decimal_;  // 0 until a cell has a mark.
  Index rows_ = 0;
  Index comments_ = 0;
  Index total_line_ = 0;  // Of the last row, if its label says that it sums up the others.
  Index pending_empty_rows_ = 0;
  Index skipped_empty_rows_ = 0;
  Index missing_ = 0;
  bool saw_grouping_ = false;
  bool saw_boolean_ = false;
};

}  // namespace

absl::StatusOr<TensorFile> ReadCsv(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& /*budget*/) {
  REAXIS_ASSIGN_OR_RETURN(const auto text, input.Whole());
  if (text->size() == 0) {  // This is how a table without elements is written.
    const TensorSpec spec = {options.dtype.value_or(DType::kFloat64), {0, 0}};
    return LoneTensor({.spec = spec, .store = text});
  }
  auto layout = FindCsvLayout(text, options);
  auto file = layout.ok() ? TableReader(*text, *std::move(layout), options, input.space()).Read()
                          : layout.status();
  // A file that changed explains any other error.
  REAXIS_RETURN_IF_ERROR(text->Finish());
  return file;
}

}  // namespace reaxis
