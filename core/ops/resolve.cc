#include "core/ops/resolve.h"

#include <set>
#include <utility>

#include "core/ops/lowering.h"
#include "core/ops/step_error.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

class Resolver {
 public:
  Resolver(const Chain& chain, Scope scope, ResolvedChain& resolved)
      : chain_(chain), scope_(std::move(scope)), resolved_(resolved) {}

  absl::Status Run() {
    Results results;
    for (const Statement& statement : chain_.statements) {
      site_ = {.statement = site_.statement + 1};
      if (const absl::Status status = Add(statement, results); !status.ok()) {
        return ChainError(chain_, site_, status);
      }
    }
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      resolved_.graph.outputs.push_back(results.values[i].id());
      resolved_.output_axes.push_back(results.values[i].labels());
      resolved_.outputs.push_back(
          {results.values.size() == 1 ? "result" : results.names[i], results.values[i].spec()});
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Add(const Statement& statement, Results& results) {
    REAXIS_ASSIGN_OR_RETURN(results, Sources(statement));
    for (const Step& step : statement.steps) {
      site_ = {site_.statement, site_.step + 1, step.name()};
      REAXIS_RETURN_IF_ERROR(
          At(step.place(), Add(step, &step == &statement.steps.back(), results)));
    }
    site_ = {site_.statement};
    return statement.names.empty() ? absl::OkStatus() : Name(statement.names, results);
  }

  absl::StatusOr<Results> Sources(const Statement& statement) {
    if (statement.sources.empty()) return scope_.first();
    Results results;
    std::set<std::string_view> listed;
    for (const Term& source : statement.sources) {
      const absl::StatusOr<Value> value = scope_.Find(source.text);
      if (!value.ok()) return At(source.place, value.status());
      if (!listed.insert(source.text).second) {
        return InvalidAt(source, Brief(source), " is listed twice");
      }
      results.Add(source.text, *value);
    }
    return results;
  }

  absl::Status Add(const Step& step, bool last, Results& results) {
    ResolvedStep& resolved = resolved_.steps.emplace_back();
    REAXIS_ASSIGN_OR_RETURN(results, Lowering(scope_, results.values[0], resolved).Lower(step));
    const bool several = results.values.size() > 1;
    if (several && !last) {
      return Invalid("only the last step may have several ",
                     step.name() == "reduce" ? "reductions" : "results",
                     "; to go on with one, name them, as in a, b = ", step.name(),
                     "(...); @a | ...");
    }
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      resolved.results.push_back({several ? results.names[i] : "", results.values[i].spec()});
    }
    return absl::OkStatus();
  }

  absl::Status Name(const std::vector<Term>& names, Results& results) {
    const std::size_t count = results.values.size();
    if (names.size() != count) {
      return InvalidAt(
          names[0], "the statement has ", names.size(),
          names.size() == 1 ? " name for " : " names for ",
          count == 1 ? "1 result" : Cat(count, " results: ", Joined(results.names, ", ")));
    }
    for (std::size_t i = 0; i < count; ++i) {
      REAXIS_RETURN_IF_ERROR(At(names[i].place, scope_.Define(names[i].text, results.values[i])));
      results.names[i] = names[i].text;
    }
    return absl::OkStatus();
  }

  const Chain& chain_;
  Scope scope_;
  ResolvedChain& resolved_;
  ChainSite site_;
};

}  // namespace

std::string InputLabel(std::size_t number, std::string_view name) {
  return Cat("input ", number, name.empty() ? "" : Cat(" (@", Printable(name), ")"));
}

absl::StatusOr<ResolvedChain> Resolve(const Chain& chain, std::span<const InputSpec> inputs) {
  REAXIS_RETURN_IF_ERROR(CheckLength(chain));
  ResolvedChain resolved;
  REAXIS_ASSIGN_OR_RETURN(Scope scope, Scope::Make(inputs, resolved.graph));
  REAXIS_RETURN_IF_ERROR(Resolver(chain, std::move(scope), resolved).Run());
  return resolved;
}

}  // namespace reaxis
