#include "client/cli/show/explain.h"

#include <algorithm>
#include <tuple>
#include <utility>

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

// The fields of a JSON object that give the cost and the plan.
std::string CostJson(const Description& description) {
  return Cat(R"("passes":)", description.passes, R"(,"bytes_moved":)", description.bytes_moved,
             R"(,"memory_bytes":)", description.memory_bytes, R"(,"spill_bytes":)",
             description.spill_bytes, R"(,"work":)", description.work, R"(,"plan":)",
             QuoteJson(description.plan));
}

std::string PlanJson(std::string_view tensor, const Description& description) {
  const auto output_json = [](const OutputSpec& each) {
    return ListedJson(Listed(each.name, each.spec));
  };
  return Cat(R"({"name":)", QuoteJson(tensor), R"(,"outputs":[)",
             Joined(description.outputs, ",", output_json), "],", CostJson(description), "}\n");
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

struct Explainer {
  absl::Status PrintPlans() const {
    std::string_view gap;
    for (const Task& task : tasks.all()) {
      REAXIS_ASSIGN_OR_RETURN(const Description description, DescribeTask(task));
      const std::string& name = tasks.NameOf(task);
      const std::string heading =
          tasks.all().size() == 1 ? "" : Cat(std::exchange(gap, "\n"), Printable(name, 200), ":\n");
      REAXIS_RETURN_IF_ERROR(
          Print(json ? PlanJson(name, description) : heading + PrintableLines(description.plan)));
    }
    return absl::OkStatus();
  }

  absl::Status PrintRules() const {
    std::vector<const Task*> order;
    order.reserve(tasks.all().size());
    for (const Task& task : tasks.all()) order.push_back(&task);
    // The matches lie in the order of their rules.
    std::ranges::sort(order, {}, [](const Task* task) {
      return std::tuple(task->match == nullptr, task->match, task);
    });
    const Rule* last = nullptr;
    for (const Task* task : order) {
      REAXIS_ASSIGN_OR_RETURN(const Listing listing, ListingOf(*task));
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

  absl::StatusOr<Listing> ListingOf(const Task& task) const {
    if (task.match == nullptr) {
      return Listing{nullptr, {Listed(*task.member)}, {Listed(*task.member)}};
    }
    Listing listing{task.match->rule};
    for (std::size_t i = 0; i < listing.rule->inputs.size(); ++i) {
      listing.inputs.push_back(Listed(tasks.InputOfRule(*task.match, i)));
    }
    if (task.kind == Task::kPassOn) {
      listing.outputs = {Listed(*task.member)};
      return listing;
    }
    REAXIS_ASSIGN_OR_RETURN(listing.cost, DescribeTask(task));
    for (const auto& [name, spec] : listing.cost.outputs) {
      listing.outputs.push_back(Listed(name, spec));
    }
    return listing;
  }

  // A chunked destination changes the plan, and its chunks follow from the outputs.
  absl::StatusOr<Description> DescribeTask(const Task& task) const {
    const auto describe = [&](std::span<const ChunkLayout> chunks) -> absl::StatusOr<Description> {
      absl::StatusOr<Description> description = runner.Describe(
          tasks.ProgramOf(task), tasks.InputsOf(task), destination.access(), chunks);
      if (!description.ok()) return tasks.About(task, description.status());
      REAXIS_RETURN_IF_ERROR(tasks.NameOutputs(task, description->outputs));
      return description;
    };
    REAXIS_ASSIGN_OR_RETURN(Description whole, describe({}));
    REAXIS_ASSIGN_OR_RETURN(const std::vector<ChunkLayout> chunks, LayOut(task, whole.outputs));
    if (chunks.empty()) return whole;
    return describe(chunks);
  }

  // The chunks that the results of a task would be written in, if any.
  absl::StatusOr<std::vector<ChunkLayout>> LayOut(const Task& task,
                                                  std::vector<OutputSpec> outputs) const {
    Contents alone = contents;
    const Job& job = alone.jobs.emplace_back(
        Job{.member = task.member, .outputs = std::move(outputs), .role = tasks.RoleOf(task)});
    if (tasks.all().size() == 1) REAXIS_RETURN_IF_ERROR(CheckWriteOptions(alone, destination));
    const Format* format = destination.format;
    if (format == nullptr || format->lay_out == nullptr) return std::vector<ChunkLayout>();
    return format->lay_out(alone, job);
  }

  Runner& runner;
  const Tasks& tasks;
  const Destination& destination;
  const Contents& contents;
  bool json;
};

}  // namespace

absl::Status Explain(Runner& runner, const Tasks& tasks, const Destination& destination,
                     const Contents& contents, bool json) {
  const Explainer explainer{runner, tasks, destination, contents, json};
  return tasks.by_rules() ? explainer.PrintRules() : explainer.PrintPlans();
}

}  // namespace reaxis::cli
