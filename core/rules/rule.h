// Rules turn the named tensors of a file into others: they split, fuse, rename and compute.
//
//   rule   = input {"," input} "->" name {"," name} [":" chain]
//   input  = [identifier "="] name
//
// A name may have stars, and is quoted if it has white space or punctuation of the syntax.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/ops/step.h"
#include "core/rules/name_pattern.h"

namespace reaxis {

struct Rule {
  struct Operand {
    TensorName name;  // What the chain calls it. The first input needs none.
    NamePattern pattern;
  };

  // What messages call it: its number, its names, and where it was written.
  std::string Label() const;
  // Rewrites the place at the end of an error of its chain as a place in the text of the rules.
  absl::Status Located(const absl::Status& status) const;

  // The first input with a star, which decides what the star stands for. Otherwise the first.
  const NamePattern& key() const;

  std::vector<Operand> inputs;
  std::vector<NamePattern> outputs;
  std::string program;  // The text of the chain. Empty if the rule only renames.
  Chain chain;

  std::size_t number = 0;  // From 1.
  std::string head;        // The inputs and outputs as they were written, on one line.
  std::string file;        // Empty if it is from none.
  std::size_t line = 0;    // On which it starts, from 1.
  // The lines and the columns that come before `program`.
  std::size_t program_line = 0;
  std::size_t program_column = 0;
};

// Adds the rules of `text`, of which there must be one at least. A rule ends with its line unless
// it is plainly unfinished or the next line plainly goes on with it, and "#" starts a comment.
absl::Status ParseRules(std::string_view text, std::string_view file, std::vector<Rule>& rules);

}  // namespace reaxis
