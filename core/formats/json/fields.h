// The fields of a JSON text as a tree. The documents of JSON Lines, and the objects of an array,
// are records that share one node, so the tree does not grow with their count.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/header_budget.h"
#include "core/formats/json/events.h"

namespace reaxis {

// A *value* is what a field holds when that is neither an object nor an array of objects.
struct JsonField {
  std::string key;
  JsonField* parent = nullptr;
  Index path_bytes = 0;  // The length of its keys and those of its ancestors.
  std::map<std::string_view, JsonField*> children;

  // For an array of objects: the one node of its records, or else a node for each of its named
  // tensors, as an inference server lists them.
  std::vector<JsonField*> items;
  bool is_item = false;
  bool lists_tensors = false;
  Index length = -1;  // How many objects the array had the first time.

  // Whether the array's length, or the `text`, was not the same each time.
  bool varies = false;
  Index count = 0;       // How often it occurs.
  Index last_owner = 0;  // The parent's count when it last occurred.
  Index first_gap = 0;   // The first record, from 1, that lacks it and is not among the last.

  Index values = 0;  // How often it is a value.
  Index leaves = 0;  // Numbers, strings and words in those values.
  bool has_number = false;
  bool has_text = false;
  bool is_array = false;
  // The leaves of the first value, joined by commas. Kept only for the keys that describe a tensor.
  std::string text;

  Index tensor = -1;  // For the caller to number the fields that it reads.

  // The child that has a value under that key, or null.
  JsonField* Value(std::string_view child_key) const;
  // The children that describe a tensor, or null.
  const JsonField* Name() const;
  const JsonField* DTypeField() const;
  const JsonField* ShapeField() const;
};

class JsonFields {
 public:
  using Visitor = absl::FunctionRef<absl::Status(JsonField&, const JsonEvent&)>;

  explicit JsonFields(HeaderBudget& budget) : budget_(budget), fields_(1) {}

  // Builds the tree. Fails if that passes the budget.
  absl::Status Survey(TextStream& text);

  // Goes through the same text again, and gives each event of a value to `visit`.
  absl::Status Visit(TextStream& text, Visitor visit);

  // In the order in which they first occur. The first is the root.
  std::deque<JsonField>& all() { return fields_; }

 private:
  struct Open {
    JsonField* field;
    bool is_array;
    Index length = 0;
  };

  absl::Status Handle(const JsonEvent& event, Visitor visit);
  absl::Status HandleInValue(const JsonEvent& event, Visitor visit);
  absl::StatusOr<JsonField*> Enter(const JsonEvent& event);
  JsonField* Add(JsonField& parent, std::string_view key);
  void Charge(std::string_view key, Index path_bytes);
  void Close();
  void Observe(JsonField& field, const JsonEvent& event);

  HeaderBudget& budget_;
  std::deque<JsonField> fields_;
  bool surveying_ = true;
  std::vector<Open> open_;
  // An array waits here until its first item shows whether it is a value.
  JsonField* waiting_ = nullptr;
  JsonEvent waiting_event_ = {};
  // The value that is being read. It has a depth and no field when it is being skipped.
  JsonField* value_ = nullptr;
  int value_depth_ = -1;
  std::string value_text_;
};

}  // namespace reaxis
