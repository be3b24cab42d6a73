#include "server/kserve/stores.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "wire/fields.h"

namespace reaxis::server::kserve {
namespace {

class RopeStore final : public Store {
 public:
  explicit RopeStore(wire::Rope bytes) : bytes_(std::move(bytes)) {
    Index end = 0;
    for (const SharedBytes& piece : bytes_.pieces()) {
      end += std::ssize(piece.bytes);
      ends_.push_back(end);
    }
  }

  Access access() const override { return Access::kRandom; }
  Index size() const override { return bytes_.size(); }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    REAXIS_CHECK(offset >= 0 && std::ssize(into) <= size() - offset);
    for (auto i = std::ranges::upper_bound(ends_, offset) - ends_.begin(); !into.empty(); ++i) {
      const std::span<const std::byte> rest = bytes_.pieces()[i].bytes.last(ends_[i] - offset);
      const std::size_t length = std::min(rest.size(), into.size());
      std::memcpy(into.data(), rest.data(), length);
      into = into.subspan(length);
      offset = ends_[i];
    }
    return absl::OkStatus();
  }

 private:
  const wire::Rope bytes_;
  std::vector<Index> ends_;  // Of each piece.
};

class VarintStore final : public Store {
 public:
  VarintStore(wire::Rope varints, const TensorSpec& spec, std::string label)
      : varints_(std::move(varints)),
        dtype_(spec.dtype),
        size_(DataBytes(spec)),
        label_(std::move(label)) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }

  // A read may start and end within an element.
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    while (!into.empty()) {
      REAXIS_RETURN_IF_ERROR(DecodeUpTo(offset + 1));
      const Index skipped = offset - (decoded_ - width_);
      const Index length = std::min(width_ - skipped, std::ssize(into));
      std::memcpy(into.data(), reinterpret_cast<const std::byte*>(&value_) + skipped, length);
      into = into.subspan(length);
      offset += length;
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override { return DecodeUpTo(size_); }

 private:
  absl::Status DecodeUpTo(Index end) {
    for (; decoded_ < end; decoded_ += width_) {
      value_ = 0;
      for (int shift = 0;; shift += 7) {
        if (shift >= 64) return wire::Malformed();
        if (unread_.empty()) unread_ = varints_.pieces()[next_piece_++].bytes;
        const auto bits = std::to_integer<std::uint64_t>(unread_[0]);
        unread_ = unread_.subspan(1);
        value_ |= (bits & 0x7f) << shift;
        if (bits < 0x80) break;
      }
      if (width_ < 8) REAXIS_RETURN_IF_ERROR(Narrow());
    }
    return absl::OkStatus();
  }

  // The narrower dtypes travel in fields of 32 bits, of which protobuf ignores the upper half.
  absl::Status Narrow() {
    if (dtype_ == DType::kBool) {
      value_ = value_ != 0 ? 1 : 0;
      return absl::OkStatus();
    }
    const Index number = is_signed_ ? Index{static_cast<std::int32_t>(value_)}
                                    : Index{static_cast<std::uint32_t>(value_)};
    const Index count = Index{1} << (8 * width_);
    const Index least = is_signed_ ? -count / 2 : 0;
    if (number >= least && number < least + count) return absl::OkStatus();
    return Invalid(label_, ": element ", decoded_ / width_, " is ", number, ", which ", dtype_,
                   " cannot hold");
  }

  const wire::Rope varints_;
  const DType dtype_;
  const Index size_;
  const std::string label_;
  const Index width_ = ElementSize(dtype_);
  const bool is_signed_ =
      dtype_ == DType::kInt8 || dtype_ == DType::kInt16 || dtype_ == DType::kInt32;
  std::size_t next_piece_ = 0;
  std::span<const std::byte> unread_;  // Of the piece before that.
  Index decoded_ = 0;                  // In bytes of the tensor. The last element is `value_`.
  std::uint64_t value_ = 0;
};

}  // namespace

std::shared_ptr<Store> MakeRopeStore(wire::Rope bytes) {
  return std::make_shared<RopeStore>(std::move(bytes));
}

absl::StatusOr<std::shared_ptr<Store>> MakeVarintStore(wire::Rope varints, const TensorSpec& spec,
                                                       std::string label) {
  const auto ends_varint = [](std::byte each) { return each < std::byte{0x80}; };
  Index count = 0;
  for (const SharedBytes& piece : varints.pieces()) {
    count += std::ranges::count_if(piece.bytes, ends_varint);
  }
  if (count != ElementCount(spec.shape)) {
    return Invalid(spec, " needs ", ElementCount(spec.shape), " elements, but has ", count);
  }
  return std::make_shared<VarintStore>(std::move(varints), spec, std::move(label));
}

}  // namespace reaxis::server::kserve
