#include "client/cli/rule_listing.h"

#include <algorithm>

#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

struct ListedTensor {
  std::string name;
  std::string dtype;
  Shape shape;
};

ListedTensor Listed(const std::string& name, const TensorSpec& spec) {
  return {name, Cat(spec.dtype), spec.shape};
}

ListedTensor Listed(const Member& member) {
  if (member.tensor.ok()) return Listed(member.name, member.tensor->spec);
  return {member.name, member.stored.dtype, member.stored.shape};
}

std::string ListedText(const ListedTensor& tensor) {
  return Cat(Printable(tensor.name, 200), "  ", Printable(tensor.dtype), " ", tensor.shape, "\n");
}

std::string ListedJson(const ListedTensor& tensor) {
  return Cat(R"({"name":)", QuoteJson(tensor.name), R"(,"dtype":)", QuoteJson(tensor.dtype),
             R"(,"shape":)", tensor.shape, "}");
}

// One use of a rule, or one tensor that passes through.
struct Listing {
  const Rule* rule = nullptr;
  std::vector<ListedTensor> inputs;
  std::vector<ListedTensor> outputs;
  Description cost;

  std::string Text() const {
    if (rule == nullptr) return "  " + ListedText(inputs[0]);
    std::string text = Cat("  takes ", Joined(inputs, "        ", ListedText), "  makes ",
                           Joined(outputs, "        ", ListedText));
    if (cost.passes == 0 && cost.spill_bytes == 0) return text;
    return Cat(text, "     in ", cost.passes, cost.passes == 1 ? " pass" : " passes", ", with ",
               FormatBytes(cost.memory_bytes), " of memory and ", FormatBytes(cost.spill_bytes),
               " of spill\n");
  }

  std::string Json() const {
    return Cat(R"({"rule":)", rule == nullptr ? "null" : Cat(rule->number), R"(,"name":)",
               QuoteJson(inputs[0].name), R"(,"inputs":[)", Joined(inputs, ",", ListedJson),
               R"(],"outputs":[)", Joined(outputs, ",", ListedJson), "],", CostJson(cost), "}\n");
  }
};

absl::StatusOr<Listing> ListingOf(Runner& runner, const Tasks& tasks, const Task& task,
                                  Access sink) {
  if (task.match == nullptr)
    return Listing{nullptr, {Listed(*task.member)}, {Listed(*task.member)}};
  Listing listing{task.match->rule};
  for (std::size_t i = 0; i < listing.rule->inputs.size(); ++i) {
    listing.inputs.push_back(Listed(tasks.InputOfRule(*task.match, i)));
  }
  if (task.kind == Task::kPassOn) {
    listing.outputs = {Listed(*task.member)};
    return listing;
  }
  auto description = runner.Describe(tasks.ProgramOf(task), tasks.InputsOf(task), sink);
  if (!description.ok()) return tasks.About(task, description.status());
  REAXIS_RETURN_IF_ERROR(tasks.NameByRule(task, description->outputs));
  for (const auto& [name, spec] : description->outputs) {
    listing.outputs.push_back(Listed(name, spec));
  }
  listing.cost = *std::move(description);
  return listing;
}

}  // namespace

absl::Status ListRules(Runner& runner, const Tasks& tasks, Access sink, bool json) {
  std::vector<const Task*> order;
  order.reserve(tasks.all().size());
  for (const Task& task : tasks.all()) order.push_back(&task);
  // The matches lie in the order of their rules.
  std::ranges::sort(order, {}, [](const Task* task) {
    return std::tuple(task->match == nullptr, task->match, task);
  });
  const Rule* last = nullptr;
  for (const Task* task : order) {
    REAXIS_ASSIGN_OR_RETURN(const Listing listing, ListingOf(runner, tasks, *task, sink));
    std::string heading;
    if (listing.rule != last) {
      heading = Cat(last == nullptr ? "" : "\n",
                    listing.rule == nullptr ? "passed through" : listing.rule->Label(), "\n");
    }
    last = listing.rule;
    REAXIS_RETURN_IF_ERROR(Print(json ? listing.Json() : heading + listing.Text()));
  }
  return absl::OkStatus();
}

std::string CostJson(const Description& description) {
  return Cat(R"("passes":)", description.passes, R"(,"bytes_moved":)", description.bytes_moved,
             R"(,"memory_bytes":)", description.memory_bytes, R"(,"spill_bytes":)",
             description.spill_bytes, R"(,"work":)", description.work, R"(,"plan":)",
             QuoteJson(description.plan));
}

}  // namespace reaxis::cli
