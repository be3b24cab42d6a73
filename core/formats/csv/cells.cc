#include "core/formats/csv/cells.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace reaxis {
namespace {

// 0x1a ends a DOS file.
bool IsBlank(int byte) { return byte == ' ' || byte == '\t' || byte == '\f' || byte == 0x1a; }

// A spreadsheet's "#N/A", "#DIV/0!" and "#NAME?" are cells, not comments.
bool IsSpreadsheetError(std::string_view cell) {
  const auto in_name = [](char c) { return absl::ascii_isupper(c) || c == '/' || c == '0'; };
  return cell == "#N/A" || cell == "#NV" ||
         (cell.size() >= 4 && cell[0] == '#' && (cell.back() == '!' || cell.back() == '?') &&
          std::ranges::all_of(cell.substr(1, cell.size() - 2), in_name));
}

// Where a comment starts within a cell, as in "2.5  # volts".
std::size_t FindRemark(std::string_view cell, std::string_view marks) {
  const std::size_t mark = marks.size() == 1 ? cell.find(marks[0]) : cell.find_first_of(marks);
  if (mark == cell.npos || mark == 0 || !IsBlank(cell[mark - 1])) return cell.npos;
  return cell.substr(0, mark).find_first_of("0123456789") < 2 ? mark : cell.npos;
}

}  // namespace

CellReader::CellReader(Store& store, char delimiter, const TableOptions& options,
                       ProgressFunction progress)
    : text_(store, std::move(progress)),
      delimiter_(delimiter),
      quote_(options.quote.value_or('"')),
      comment_marks_(options.comment),
      remark_marks_(options.comment.value_or("#")) {
  ends_line_['\r'] = ends_line_['\n'] = true;
  ends_cell_ = ends_line_;
  ends_cell_[static_cast<unsigned char>(delimiter)] = true;
  if (delimiter == ' ') ends_cell_['\t'] = true;
  while (line_ <= options.skip_rows.value_or(0) && text_.Peek() != TextStream::kEnd) SkipLine();
}

bool CellReader::StartsComment(std::string_view cell) const {
  if (cell.empty() || quoted_) return false;
  const bool marked = comment_marks_ ? comment_marks_->find(cell[0]) != std::string::npos
                                     : cell[0] == '#' || cell[0] == '%' || cell.starts_with("//");
  return marked && !IsSpreadsheetError(cell);
}

bool CellReader::SkipBlanks() {
  bool any = false;
  for (; IsBlank(text_.Peek()) && (text_.Peek() != delimiter_ || delimiter_ == ' '); any = true) {
    text_.Skip();
  }
  return any;
}

void CellReader::SkipLine() {
  while (!AtLineEnd()) text_.Skip();
  if (text_.Peek() == '\r') text_.Skip();
  if (text_.Peek() == '\n') text_.Skip();
  ++line_;
  row_is_open_ = false;
}

void CellReader::ReadUntil(const std::array<bool, 256>& stops) {
  while (status_.ok()) {
    const std::string_view block = text_.Buffered();
    std::size_t length = 0;
    while (length < block.size() && !stops[static_cast<unsigned char>(block[length])]) ++length;
    cell_ += block.substr(0, length);
    text_.Skip(length);
    if (cell_.size() > kLongestCell) {
      status_ = Invalid("line ", row_line_, ", column ", column_ + 1, ": a cell is longer than ",
                        FormatBytes(kLongestCell), "; check --quote and --delimiter");
    }
    if (length < block.size() || block.empty()) return;
  }
}

void CellReader::ReadQuoted() {
  std::array<bool, 256> stops = {};
  stops[static_cast<unsigned char>(quote_)] = true;
  while (status_.ok()) {
    text_.Skip();
    ReadUntil(stops);
    if (text_.Peek() != quote_) {
      status_.Update(Invalid("line ", row_line_, ", column ", column_ + 1,
                             ": a quote is never closed; --quote none reads it as any other text"));
      return;
    }
    text_.Skip();
    if (text_.Peek() != quote_) break;
    cell_ += quote_;
  }
  line_ += std::ranges::count(cell_, '\n');
}

void CellReader::ReadCell() {
  ++column_;
  cell_.clear();
  const bool after_blank = SkipBlanks();
  if (column_ == 0) indented_ = after_blank;
  quoted_ = text_.Peek() == quote_ && quote_ != 0 && !is_comment_;
  if (quoted_) ReadQuoted();
  ReadUntil(ends_cell_);
  if (const std::size_t remark = quoted_ ? cell_.npos : FindRemark(cell_, remark_marks_);
      remark != cell_.npos) {
    cell_.resize(remark);
    SkipLine();
  }
  while (!cell_.empty() && IsBlank(cell_.back())) cell_.pop_back();
  if (quoted_) cell_.erase(0, cell_.find_first_not_of(" \t"));
  if (!row_is_open_) return;
  if (delimiter_ == ' ') SkipBlanks();
  if (AtLineEnd()) {
    SkipLine();
  } else if (delimiter_ != ' ') {
    text_.Skip();
  }
}

bool CellReader::NextRow() {
  while (NextCell()) {
  }
  if (!status_.ok() || text_.Peek() == TextStream::kEnd) return false;
  row_line_ = line_;
  row_is_open_ = cell_is_ready_ = true;
  is_comment_ = false;
  column_ = -1;
  ReadCell();
  is_comment_ = StartsComment(cell_);
  return status_.ok();
}

bool CellReader::NextCell() {
  if (std::exchange(cell_is_ready_, false)) return status_.ok();
  if (!row_is_open_ || !status_.ok()) return false;
  ReadCell();
  if (delimiter_ == ' ' && StartsComment(cell_) && remark_marks_.find(cell_[0]) != cell_.npos) {
    if (row_is_open_) SkipLine();
    --column_;
    return false;
  }
  return status_.ok();
}

}  // namespace reaxis
