#include "wire/types.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis::wire {
namespace {

// Pairs each of the core's values with the protocol's value called PREFIX_NAME.
template <typename Core, typename Proto>
class EnumTable {
 public:
  EnumTable(std::string_view field, std::string_view prefix, std::span<const Core> values,
            std::string_view (*name_of)(Core))
      : field_(field), descriptor_(google::protobuf::GetEnumDescriptor<Proto>()) {
    for (const Core value : values) {
      const auto* found =
          descriptor_->FindValueByName(absl::AsciiStrToUpper(Cat(prefix, name_of(value))));
      REAXIS_CHECK(found != nullptr);
      pairs_.emplace_back(value, static_cast<Proto>(found->number()));
    }
  }

  Proto ToProto(Core value) const {
    for (const auto& [core, proto] : pairs_) {
      if (core == value) return proto;
    }
    return Proto{};
  }

  absl::StatusOr<Core> FromProto(Proto value) const {
    for (const auto& [core, proto] : pairs_) {
      if (proto == value) return core;
    }
    const auto* first = descriptor_->value(1);
    const auto* last = descriptor_->value(descriptor_->value_count() - 1);
    return Invalid(field_, value == 0 ? " is not set" : Cat(" ", value, " is unknown"),
                   "; this version has ", first->name(), " (", first->number(), ") to ",
                   last->name(), " (", last->number(), ")");
  }

 private:
  std::string_view field_;
  const google::protobuf::EnumDescriptor* descriptor_;
  std::vector<std::pair<Core, Proto>> pairs_;
};

struct Tables {
  EnumTable<DType, v1::Dtype> dtypes{"dtype", "dtype_", AllDTypes(), DTypeName};
  EnumTable<ReduceOp, v1::ReduceOp> reductions{"op", "reduce_op_", AllReduceOps(), OpName};
  EnumTable<CompareOp, v1::CompareOp> comparisons{"op", "compare_op_", AllCompareOps(), OpName};
};

const Tables& GetTables() {
  static const auto* const tables = new Tables;
  return *tables;
}

}  // namespace

v1::Dtype ToProto(DType dtype) { return GetTables().dtypes.ToProto(dtype); }
v1::ReduceOp ToProto(ReduceOp op) { return GetTables().reductions.ToProto(op); }
v1::CompareOp ToProto(CompareOp op) { return GetTables().comparisons.ToProto(op); }

absl::StatusOr<DType> FromProto(v1::Dtype dtype) { return GetTables().dtypes.FromProto(dtype); }
absl::StatusOr<ReduceOp> FromProto(v1::ReduceOp op) { return GetTables().reductions.FromProto(op); }
absl::StatusOr<CompareOp> FromProto(v1::CompareOp op) {
  return GetTables().comparisons.FromProto(op);
}

}  // namespace reaxis::wire
