#include "core/rules/rule.h"

#include <algorithm>
#include <cstdio>

#include "core/base/text.h"

namespace reaxis {

std::string Rule::Label() const {
  return Cat("rule ", number, " ", Quoted(head, 200),
             file.empty() ? "" : Cat(" (", PrintablePath(file), ", line ", line, ")"));
}

// The chain may have been parsed by a server, so its place is known only from the message.
absl::Status Rule::Located(const absl::Status& status) const {
  const std::string message(status.message());
  const std::size_t start = message.rfind(" (");
  if (start == message.npos) return status;
  std::size_t row = 1;
  std::size_t column = 0;
  const char* place = message.c_str() + start;
  if (std::sscanf(place, " (column %zu)", &column) != 1 &&
      std::sscanf(place, " (line %zu, column %zu)", &row, &column) != 2) {
    return status;
  }
  if (row == 1) column += program_column;
  row += program_line;
  return {status.code(), Cat(message.substr(0, start), " (",
                             row == 1 ? "" : Cat("line ", row, ", "), "column ", column, ")")};
}

const NamePattern& Rule::key() const {
  const auto starred =
      std::ranges::find_if(inputs, [](const Operand& each) { return each.pattern.stars() > 0; });
  return (starred == inputs.end() ? inputs[0] : *starred).pattern;
}

}  // namespace reaxis
