// The kernels take packed pixels, planes and columns in different loops, which must give the same
// bits on every SIMD target. tests/core/test_images.py holds those bits to other libraries'.

#include <gtest/gtest.h>

#include <string>

#include "core/base/text.h"
#include "core/kernels/targets.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

TEST(Resize, GivesTheSameBitsInEveryLayout) {
  const std::vector<std::string> targets = SupportedTargets();
  for (Index number = 0; number < Rounds(600); ++number) {
    Random random(number);
    const std::string target = random.Pick(targets);
    UseTarget(target);
    const Shape shape = {random.Between(1, 40), random.Between(1, 150), random.Between(1, 5)};
    const Tensor packed =
        RandomBits(random, {random.OneIn(4) ? DType::kFloat32 : DType::kUint8, shape});
    const std::string resize = Cat("resize(", random.Between(1, 150),
                                   ", method=", random.Pick({"linear", "cubic", "lanczos"}),
                                   ", like=", random.Pick({"pillow", "pillow", "opencv"}));
    const std::string channels = random.Pick({"slice(...)", "slice(..., :3)"});
    const Tensor columns = Apply(channels + " | permute(1,0,2)", {packed});
    const Expected wanted =
        Expected::Bits(Apply(resize + ", axes=[0]) | permute(1,0,2)", {columns}));
    const std::string chain = Cat(channels, " | ", resize, ", axes=[1])");
    EXPECT_EQ(Mismatch(Apply(chain, {packed}), wanted), "")
        << Cat(chain, " of ", packed.spec, " on ", target);
  }
  UseTarget(targets[0]);
}

}  // namespace
}  // namespace reaxis::testing
