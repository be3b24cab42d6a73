// What the models of steps draw their arguments with.
#pragma once

#include <vector>

#include "core/ops/step.h"
#include "tests/support/random.h"

namespace reaxis::testing {

// The element count, were the empty axes not empty.
Index Volume(Shape shape);

class Drawer {
 public:
  // New tensors go to `inputs`. `values` are the ones that statements have named, without data.
  Drawer(Random& random, TensorSpec spec, Index room, bool may_give_several,
         std::vector<Tensor>& inputs, const std::vector<Tensor>& values)
      : random_(random),
        spec_(std::move(spec)),
        room_(room),
        may_give_several_(may_give_several),
        inputs_(inputs),
        values_(values) {}

  Random& random() { return random_; }

  // Of the tensor that enters the step.
  const TensorSpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DimensionIndex rank() const { return Rank(shape()); }

  // The most elements that a tensor should have. A step with a larger result is drawn again.
  Index room() const { return room_; }

  // Whether the step ends its statement, and so may have several results.
  bool may_give_several() const { return may_give_several_; }

  // Makes the tensor an input, and gives its name.
  TensorName Add(Tensor tensor);

  // A tensor of this spec: a new input, or now and then one that is there already.
  TensorName Supply(const TensorSpec& spec);

  // The inputs after the first, and the named values.
  std::vector<Tensor> Named() const;

  // Now and then counted from the end.
  Index Spell(Index position, Index count) {
    return random_.OneIn(3) ? position - count : position;
  }
  Indices Spell(Indices axes, Index count);

  Index Position(Index count) { return random_.Between(0, count - 1); }
  Index AnyAxis() { return Spell(Position(rank()), rank()); }
  Indices SomeAxes(Index count);

  // Some axes, or now and then none given, which means all.
  Argument FoldedAxes(Index count);

  Index Divisor(Index value);
  Shape SometimesUnit(Shape extents);
  DType RealType();

  // One that the tensor can be cast to.
  DType CastType();

 private:
  Random& random_;
  TensorSpec spec_;
  Index room_;
  bool may_give_several_;
  std::vector<Tensor>& inputs_;
  const std::vector<Tensor>& values_;
};

}  // namespace reaxis::testing
