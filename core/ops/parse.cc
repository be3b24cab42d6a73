#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/calls.h"
#include "core/ops/chain_text.h"
#include "core/ops/scanner.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

class ChainParser {
 public:
  explicit ChainParser(std::string_view text) : scanner_(text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n') chain_.line_starts.push_back(static_cast<Place>(i + 2));
    }
  }

  absl::StatusOr<Chain> Parse() && {
    while (!scanner_.AtEnd()) {
      if (site_.statement > 0) {
        REAXIS_RETURN_IF_ERROR(Located(CheckNotLast()));
        chain_.statements.emplace_back();
      }
      site_ = {.statement = site_.statement + 1};
      REAXIS_RETURN_IF_ERROR(ReadStatement(chain_.statements.back()));
    }
    return std::move(chain_);
  }

 private:
  absl::Status Located(const absl::Status& status) const {
    return status.ok() ? status : ChainError(chain_, site_, status);
  }

  // For the statement that was just read, when another follows it.
  absl::Status CheckNotLast() {
    const Statement& statement = chain_.statements.back();
    if (!statement.names.empty()) return absl::OkStatus();
    site_ = {site_.statement};
    return At(start_,
              Invalid("its result is lost; name it, as in a = ..., or join the steps by |"));
  }

  absl::Status ReadStatement(Statement& statement) {
    start_ = scanner_.Here();
    statement.names = scanner_.ReadAssignedNames();
    const bool has_source = scanner_.Sees('@');
    if (has_source) REAXIS_RETURN_IF_ERROR(Located(ReadSources(statement)));
    for (bool first = !has_source; first || (statement.sources.size() < 2 && scanner_.Accept('|'));
         first = false) {
      site_ = {site_.statement, statement.steps.size() + 1};
      REAXIS_RETURN_IF_ERROR(Located(ReadStep(statement)));
      REAXIS_RETURN_IF_ERROR(CheckLength(chain_));
    }
    if (!scanner_.AtEnd() && !scanner_.Accept(';')) {
      const bool names_next = !Scanner(scanner_).ReadAssignedNames().empty();
      scanner_.Expected(statement.sources.size() > 1 ? "',' or the end of the chain"
                        : names_next || !statement.names.empty()
                            ? "'|', or ';' before another statement,"
                            : "'|' or the end of the chain");
    }
    REAXIS_RETURN_IF_ERROR(Located(scanner_.mistake()));
    return CheckLength(chain_);
  }

  absl::Status ReadSources(Statement& statement) {
    do {
      Term source = scanner_.ReadOperand();
      REAXIS_RETURN_IF_ERROR(scanner_.mistake());
      const bool alone = statement.sources.empty() && !scanner_.Sees(',');
      if (alone && source.Is(Term::Kind::kIndexing)) {
        // @a[0] is short for @a | slice(0).
        const auto indices = std::span(source.items).subspan(1);
        REAXIS_ASSIGN_OR_RETURN(Step slice, BindStep("slice", indices, start_));
        slice.set_place(source.place);
        statement.steps.push_back(std::move(slice));
        source = Term(source.items[0]);
      }
      if (!source.Is(Term::Kind::kTensor) || source.text.empty()) {
        return InvalidAt(source, "expected a tensor, written as @name, but found ", Brief(source));
      }
      if (statement.sources.size() == kMaxInputs) {
        return InvalidAt(source, "a list may have at most ", kMaxInputs, " values");
      }
      statement.sources.push_back(std::move(source));
    } while (scanner_.Accept(',') && !scanner_.AtEnd() && !scanner_.Sees(';'));
    if (LeadingOperator(scanner_.Rest()).precedence == Precedence::kNone || scanner_.Sees('|')) {
      return absl::OkStatus();
    }
    return At(scanner_.Here(), Invalid("an expression goes in map(), as in map(@a + @b)"));
  }

  // For what is written where a step should be, and is a value or an expression. `name` has been
  // read.
  absl::Status RefuseValueAsStep(std::string_view name) {
    for (const Statement& statement : chain_.statements) {
      if (std::ranges::count(statement.names, name, &Term::text) == 0) continue;
      return Invalid(Quoted(name), " is a value; write it as @", Printable(name));
    }
    if (name.empty() ? !scanner_.Sees('(') : name != "x") return absl::OkStatus();
    return Invalid("expected a step; an expression goes in map(), as in map((x - 1) / 2)");
  }

  absl::Status ReadStep(Statement& statement) {
    const Place place = scanner_.Here();
    const std::string_view name = scanner_.ReadName();
    const absl::StatusOr<std::string_view> known = FindCallable("step", name);
    if (!known.ok()) {
      const absl::Status refusal = RefuseValueAsStep(name);
      if (!refusal.ok()) return At(place, refusal);
    }
    if (name.empty()) scanner_.Expected("a step, such as permute(1,0),");
    REAXIS_RETURN_IF_ERROR(scanner_.mistake());
    if (!known.ok()) return At(place, known.status());
    site_.step_name = *known;
    if (!scanner_.Accept('(')) scanner_.Expected("'('");
    const std::vector<Term> terms = scanner_.ReadArguments(')');
    REAXIS_RETURN_IF_ERROR(scanner_.mistake());
    absl::StatusOr<Step> step = BindStep(*known, terms, scanner_.Here());
    if (!step.ok()) return At(place, step.status());
    scanner_.Accept(')');
    step->set_place(place);
    statement.steps.push_back(*std::move(step));
    return absl::OkStatus();
  }

  Scanner scanner_;
  Chain chain_;
  ChainSite site_;
  Place start_ = 0;  // Of the statement being read.
};

}  // namespace

absl::StatusOr<Chain> ParseChain(std::string_view text) {
  if (text.size() > kMaxChainBytes) {
    return Invalid("the chain is too long: its text has ", text.size(), " bytes and may have ",
                   kMaxChainBytes);
  }
  return ChainParser(text).Parse();
}

absl::StatusOr<Term> ParseExpression(std::string_view text) {
  Scanner scanner(text);
  Term term = scanner.ReadExpression();
  if (!scanner.AtEnd()) scanner.Expected("an operator or the end of the expression");
  if (scanner.ok()) return term;
  return Invalid(scanner.mistake().message(), " (column ", PlaceOf(scanner.mistake()), ")");
}

}  // namespace reaxis
