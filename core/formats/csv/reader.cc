#include <algorithm>
#include <array>

#include "core/base/status.h"
#include "core/formats/csv/cells.h"
#include "core/formats/csv/csv.h"
#include "core/formats/csv/layout.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

std::string Counted(Index count, std::string_view thing) {
  return Cat(count, " ", thing, count == 1 ? "" : "s");
}

class TableReader {
 public:
  TableReader(Store& text, CsvLayout layout, const ReadOptions& options, SpoolSpace& space)
      : layout_(std::move(layout)),
        options_(options),
        cells_(text, layout_.delimiter, options.progress),
        elements_(options.dtype, space),
        element_size_(ElementSize(elements_.dtype())),
        row_(layout_.map.reorders() ? layout_.map.columns() * element_size_ : 0),
        decimal_(options.decimal.value_or(0)) {}

  absl::StatusOr<TensorFile> Read() {
    REAXIS_RETURN_IF_ERROR(DecideDecimal());
    while (cells_.NextRow()) {
      if (cells_.line() >= layout_.first_line) REAXIS_RETURN_IF_ERROR(ReadRow());
    }
    REAXIS_RETURN_IF_ERROR(cells_.status());
    REAXIS_RETURN_IF_ERROR(elements_.Flush());

    std::shared_ptr<Store> store = elements_.store();
    if (layout_.first_row_counts && saw_fraction_) {
      const Index row_bytes = layout_.map.columns() * element_size_;
      store = MakeWindow(store, row_bytes, store->size() - row_bytes);
      --rows_;
    }
    return LoneTensor({.spec = {elements_.dtype(), {rows_, layout_.map.columns()}}, .store = store},
                      Note());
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

  absl::Status ReadRow() {
    Index done = 0;  // Empty cells wait until the row is known not to be empty.
    while (cells_.NextCell()) {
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
    if (layout_.first_row_counts && !saw_fraction_) {
      saw_fraction_ = cell.find_first_of(".,eE") != cell.npos && Classify(cell) != CellKind::kWord;
    }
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
    const std::string others = column == 0 ? "1:"
                               : column + 1 == layout_.cells
                                   ? Cat(":", column)
                                   : Cat(":", column, ",", column + 1, ":");
    return Invalid(shown, rows_ == 0 && !layout_.header_settled ? "; --header skips this row" : "",
                   layout_.cells > 1 ? Cat("; --columns ", others, " leaves out this column") : "");
  }

  std::string Note() {
    std::vector<std::string> notes = std::move(layout_.notes);
    const auto add = [&](bool condition, const auto&... parts) {
      if (condition) notes.push_back(Cat(parts...));
    };
    add(layout_.first_row_counts && saw_fraction_, "took 0,1,2,... on line ", layout_.first_line,
        " for pandas' header (--no-header keeps it)");
    add(layout_.first_row_counts && !saw_fraction_, "took 0,1,2,... on line ", layout_.first_line,
        " for data, not pandas' header (--header skips it)");
    add(cells_.comments() > 0, "skipped ", Counted(cells_.comments(), "comment line"));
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
    return Joined(notes, "; ");
  }

  CsvLayout layout_;
  const ReadOptions& options_;
  CellReader cells_;
  ElementCollector elements_;
  Index element_size_;
  std::vector<std::byte> row_;  // Only where columns are reordered.
  std::string plain_;
  char decimal_;  // 0 until a cell has a mark.
  Index rows_ = 0;
  Index pending_empty_rows_ = 0;
  Index skipped_empty_rows_ = 0;
  Index missing_ = 0;
  bool saw_fraction_ = false;
  bool saw_grouping_ = false;
  bool saw_boolean_ = false;
};

}  // namespace

absl::StatusOr<TensorFile> ReadCsv(FileOrPipe& input, const ReadOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const auto text, input.Whole());
  auto layout = FindCsvLayout(text, options);
  auto file = layout.ok() ? TableReader(*text, *std::move(layout), options, input.space()).Read()
                          : layout.status();
  // A file that changed explains any other error.
  REAXIS_RETURN_IF_ERROR(text->Finish());
  return file;
}

}  // namespace reaxis
