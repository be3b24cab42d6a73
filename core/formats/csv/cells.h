#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/formats/text/text_stream.h"

namespace reaxis {

// Cuts text into rows and cells, as RFC 4180 does but with any delimiter and line end. It holds
// one cell at a time, so a row may be of any length. Comments are left out.
class CellReader {
 public:
  static constexpr std::size_t kLongestCell = std::size_t{1} << 20;

  // A space stands for any run of spaces and tabs.
  CellReader(Store& store, char delimiter, ProgressFunction progress = {});

  // False at the end and after an error. A blank line is a row of one empty cell.
  bool NextRow();
  // False at the row's end and after an error.
  bool NextCell();

  // Without its quotes or the white space around it.
  std::string_view text() const { return cell_; }
  bool quoted() const { return quoted_; }
  Index column() const { return column_; }  // From 0.

  Index line() const { return row_line_; }  // On which the row starts, from 1.
  bool indented() const { return indented_; }
  Index comments() const { return comments_; }

  absl::Status status() const { return status_.ok() ? text_.status() : status_; }

 private:
  bool AtLineEnd() { return text_.Peek() == TextStream::kEnd || ends_line_[text_.Peek()]; }
  bool SkipBlanks();
  void SkipLine();
  void ReadUntil(const std::array<bool, 256>& stops);
  void ReadQuoted();
  void ReadCell();

  TextStream text_;
  char delimiter_;
  std::array<bool, 256> ends_line_ = {};
  std::array<bool, 256> ends_cell_ = {};
  std::string cell_;
  bool quoted_ = false;
  bool cell_is_ready_ = false;
  bool row_is_open_ = false;
  bool indented_ = false;
  Index column_ = -1;
  Index line_ = 1;
  Index row_line_ = 0;
  Index comments_ = 0;
  absl::Status status_;
};

}  // namespace reaxis
