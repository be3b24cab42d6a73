#include "core/kernels/targets.h"

#include <algorithm>
#include <cstdint>

#include "core/base/status.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/targets.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

namespace reaxis::HWY_NAMESPACE {

std::int64_t ThisTarget() { return HWY_TARGET; }

}  // namespace reaxis::HWY_NAMESPACE

#if HWY_ONCE
namespace reaxis {
namespace {

HWY_EXPORT(ThisTarget);

// Asked once, since UseTarget makes Highway forget the others.
const std::vector<std::int64_t>& Targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> SupportedTargets() {
  std::vector<std::string> names;
  for (const std::int64_t target : Targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string_view CurrentTarget() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(ThisTarget)()); }

void UseTarget(std::string_view name) {
  const auto found = std::ranges::find_if(
      Targets(), [&](std::int64_t target) { return hwy::TargetName(target) == name; });
  REAXIS_CHECK(found != Targets().end());
  hwy::SetSupportedTargetsForTest(*found);
  REAXIS_CHECK(CurrentTarget() == name);
}

}  // namespace reaxis
#endif
