// The values of options. An error says what is valid; the caller adds the option's name.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/request.h"

namespace reaxis::cli {

using Header = CallMetadata::value_type;

// The items between commas, trimmed, without the empty ones.
std::vector<std::string> SplitList(std::string_view text);

absl::StatusOr<Index> ParseInteger(std::string_view text);
absl::StatusOr<Index> ParseCount(std::string_view text);
// From 1 on, and also written as "2e8".
absl::StatusOr<Index> ParseLargeCount(std::string_view text);
absl::StatusOr<double> ParseReal(std::string_view text);
// "2,0,1", bare or in brackets as Python writes it. It may be empty.
absl::StatusOr<Indices> ParseIntegers(std::string_view text);
// Whether a word can only be meant as the name of an axis.
bool IsAxisName(std::string_view text);
// Integers, among which may be such names.
absl::StatusOr<Argument> ParseAxes(std::string_view text);
// Integers that are extents from 1 on, or -1 for a whole axis.
absl::StatusOr<Shape> ParseChunkShape(std::string_view text);

absl::StatusOr<std::vector<double>> ParseReals(std::string_view text);
absl::StatusOr<std::vector<std::string>> ParseOps(std::string_view text);
absl::StatusOr<std::vector<AxisSize>> ParseSizes(std::string_view text);
absl::StatusOr<NamedFile> ParseNamedFile(std::string_view text);

absl::StatusOr<bool> ParseIsBigEndian(std::string_view text);
absl::StatusOr<char> ParseDelimiter(std::string_view text);
absl::StatusOr<char> ParseDecimalMark(std::string_view text);
// These two take "none", and give an empty string and a zero for it.
absl::StatusOr<std::string> ParseCommentMarks(std::string_view text);
absl::StatusOr<char> ParseQuote(std::string_view text);
absl::StatusOr<bool> ParseIsFloats(std::string_view text);

// Says which library means something else by a name that ParseDType takes. Mostly empty.
std::string OtherMeaningOfDType(std::string_view name);

absl::StatusOr<int> ParseThreads(std::string_view text);
absl::StatusOr<Index> ParseLimit(std::string_view text);
absl::StatusOr<std::string> ParseFolder(const std::string& path);
absl::StatusOr<std::chrono::milliseconds> ParseTimeout(std::string_view text);
// KEY=VALUE, or KEY: VALUE as in HTTP.
absl::StatusOr<Header> ParseMetadata(std::string_view text);
absl::Status AddRule(const std::string& text, std::vector<Rule>& rules);
// Adds the rules of a file, which may be a pipe.
absl::Status ReadRules(const std::string& path, std::vector<Rule>& rules);
absl::StatusOr<std::string> ReadToken(const std::string& path);

// The text of a file, which may be a pipe, without a byte order mark.
absl::StatusOr<std::string> ReadChainFile(const std::string& path);

}  // namespace reaxis::cli
