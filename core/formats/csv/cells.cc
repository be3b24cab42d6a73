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
bool IsComment(std::string_view cell) {
  if (cell.starts_with('%') || cell.starts_with("//")) return true;
  if (!cell.starts_with('#') || cell == "#N/A" || cell == "#NV") return false;
  const auto in_error_name = [](char c) { return absl::ascii_isupper(c) || c == '/' || c == '0'; };
  return cell.size() < 4 || (cell.back() != '!' && cell.back() != '?') ||
         !std::ranges::all_of(cell.substr(1, cell.size() - 2), in_error_name);
}

// Where a comment starts within a cell, as in "2.5  # volts".
std::size_t FindRemark(std::string_view cell) {
  const std::size_t mark = cell.find('#');
  if (mark == cell.npos || mark == 0 || !IsBlank(cell[mark - 1])) return cell.npos;
  return cell.substr(0, mark).find_first_of("0123456789") < 2 ? mark : cell.npos;
}

}  // namespace

CellReader::CellReader(Store& store, char delimiter, ProgressFunction progress)
    : text_(store, std::move(progress)), delimiter_(delimiter) {
  ends_line_['\r'] = ends_line_['\n'] = true;
  ends_cell_ = ends_line_;
  ends_cell_[static_cast<unsigned char>(delimiter)] = true;
  if (delimiter == ' ') ends_cell_['\t'] = true;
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
                        FormatBytes(kLongestCell), "; check its quotes, and --delimiter");
    }
    if (length < block.size() || block.empty()) return;
  }
}

void CellReader::ReadQuoted() {
  std::array<bool, 256> stops = {};
  stops['"'] = true;
  while (status_.ok()) {
    text_.Skip();
    ReadUntil(stops);
    if (text_.Peek() != '"') {
      status_.Update(
          Invalid("line ", row_line_, ", column ", column_ + 1, ": a quote is never closed"));
      return;
    }
    text_.Skip();
    if (text_.Peek() != '"') break;
    cell_ += '"';
  }
  line_ += std::ranges::count(cell_, '\n');
}

void CellReader::ReadCell() {
  ++column_;
  cell_.clear();
  const bool after_blank = SkipBlanks();
  if (column_ == 0) indented_ = after_blank;
  quoted_ = text_.Peek() == '"';
  if (quoted_) ReadQuoted();
  ReadUntil(ends_cell_);
  if (const std::size_t remark = quoted_ ? cell_.npos : FindRemark(cell_); remark != cell_.npos) {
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
  while (status_.ok() && text_.Peek() != TextStream::kEnd) {
    row_line_ = line_;
    row_is_open_ = true;
    column_ = -1;
    ReadCell();
    cell_is_ready_ = quoted_ || !IsComment(cell_);
    if (cell_is_ready_) return status_.ok();
    ++comments_;
    if (row_is_open_) SkipLine();
  }
  return false;
}

bool CellReader::NextCell() {
  if (std::exchange(cell_is_ready_, false)) return status_.ok();
  if (!row_is_open_ || !status_.ok()) return false;
  ReadCell();
  if (delimiter_ == ' ' && !quoted_ && cell_.starts_with('#') && IsComment(cell_)) {
    if (row_is_open_) SkipLine();
    --column_;
    return false;
  }
  return status_.ok();
}

}  // namespace reaxis
