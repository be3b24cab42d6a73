// What the tests know about each step: its plain meaning, and how to draw a random one. The models
// are in tests/support/steps, one file for each family of steps.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/ops/step.h"
#include "tests/support/drawer.h"
#include "tests/support/tensors.h"

namespace reaxis::testing {

// What a step can read.
struct Scope {
  const Tensor& Find(const TensorName& name) const;

  // The value of an argument that is a tensor's name or an expression.
  Tensor Find(const Step& step, std::string_view parameter) const;

  const Tensor& self;
  std::span<const Tensor> tensors;  // The inputs, and then the values that have been named.
  const Tensor* outer = nullptr;    // In a step inside an expression, what x and @self mean.
};

struct StepModel {
  std::string_view name;
  // The results of a step that is valid for the scope. Where there are several, each has its name.
  std::vector<Expected> (*evaluate)(const Step& step, const Scope& scope);
  // A step that is valid for the drawer's tensor, or nothing.
  std::optional<Step> (*draw)(Drawer& drawer);
  int weight = 1;  // How often it is drawn, beside the others.
};

// Makes a model's `evaluate` from a function that only moves elements, and so keeps their bits.
template <Tensor (*kMove)(const Step&, const Scope&)>
std::vector<Expected> Moving(const Step& step, const Scope& scope) {
  return {Expected::Bits(kMove(step, scope))};
}

std::span<const StepModel> AllStepModels();

// Works out the extents in the step's arguments, and calls its model.
std::vector<Expected> Evaluate(const Step& step, const Scope& scope);

// The bounds allow for the rounding of the outermost operation alone.
Expected Evaluate(const Term& expression, const Scope& scope);

}  // namespace reaxis::testing
