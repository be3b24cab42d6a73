#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/formats/format.h"
#include "core/formats/text/text_stream.h"

namespace reaxis {

// Cuts text into rows and cells, as RFC 4180 does but with any delimiter and line end. It holds
// one cell at a time, so a row may be of any length.
class CellReader {
 public:
  static constexpr std::size_t kLongestCell = std::size_t{1} << 20;

  // Of `options` it takes skip_rows, comment and quote. A space as the delimiter stands for any run
  // of spaces and tabs.
  CellReader(Store& store, char delimiter, const TableOptions& options,
             ProgressFunction progress = {});

  // False at the end and after an error. A blank line is a row of one empty cell. A comment line is
  // a row too, in which quotes have no meaning.
  bool NextRow();
  // False at the row's end and after an error.
  bool NextCell();

  // Without its quotes or the white space around it.
  std::string_view text() const { return cell_; }
  bool quoted() const { return quoted_; }
  Index column() const { return column_; }  // From 0.

  Index line() const { return row_line_; }  // On which the row starts, from 1.
  bool indented() const { return indented_; }
  bool is_comment() const { return is_comment_; }

  absl::Status status() const { return status_.ok() ? text_.status() : status_; }

 private:
  bool AtLineEnd() { return text_.Peek() == TextStream::kEnd || ends_line_[text_.Peek()]; }
  bool StartsComment(std::string_view cell) const;
  bool SkipBlanks();
  void SkipLine();
  void ReadUntil(const std::array<bool, 256>& stops);
  void ReadQuoted();
  void ReadCell();

  TextStream text_;
  char delimiter_;
  char quote_;
  std::optional<std::string> comment_marks_;
  std::string remark_marks_;  // These start a comment after the numbers of a row.
  std::array<bool, 256> ends_line_ = {};
  std::array<bool, 256> ends_cell_ = {};
  std::string cell_;
  bool quoted_ = false;
  bool cell_is_ready_ = false;
  bool row_is_open_ = false;
  bool indented_ = false;
  bool is_comment_ = false;
  Index column_ = -1;
  Index line_ = 1;
  Index row_line_ = 0;
  absl::Status status_;
};

}  // namespace reaxis
