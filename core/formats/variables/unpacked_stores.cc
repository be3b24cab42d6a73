#include "core/formats/variables/unpacked_stores.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/base/status.h"
#include "core/formats/byte_order.h"
#include "core/io/chunked.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

// So many elements stay in L1 through all the loops.
constexpr Index kUnpackedAtOnce = 1024;

// With a Real that is wider than the values, each result is rounded to them as NumPy's would be.
template <typename Real>
void UnpackAs(const Packing& packing, const std::byte* stored, Index count, std::byte* into) {
  Real values[kUnpackedAtOnce];
  WithNumber(packing.stored, [&]<typename Type>(Type) {
    for (Index i = 0; i < count; ++i) {
      values[i] = static_cast<Real>(Type::Widen(ReadNumber<typename Type::Bits>(stored, i)));
    }
  });
  const auto each = [&](auto change) {
    for (Index i = 0; i < count; ++i) values[i] = change(values[i]);
  };
  const auto round = [&] {
    if (ElementSize(packing.values) == sizeof(Real)) return;
    WithNumber(packing.values, [&]<typename Type>(Type) {
      if constexpr (std::is_floating_point_v<typename Type::Carrier>) {
        each([](Real x) { return Type::Widen(Type::Narrow(x)); });
      }
    });
  };
  round();
  for (const double exact : packing.gaps) {
    const auto gap = static_cast<Real>(exact);
    if (gap != exact) continue;
    each([gap](Real x) { return x == gap ? std::numeric_limits<Real>::quiet_NaN() : x; });
  }
  if (packing.scale) {
    each([scale = static_cast<Real>(*packing.scale)](Real x) { return x * scale; });
  }
  round();
  if (packing.offset) {
    each([offset = static_cast<Real>(*packing.offset)](Real x) { return x + offset; });
  }
  WithNumber(packing.values, [&]<typename Type>(Type) {
    if constexpr (std::is_same_v<typename Type::Bits, Real>) {
      std::memcpy(into, values, count * sizeof(Real));
    } else if constexpr (std::is_floating_point_v<typename Type::Carrier>) {
      for (Index i = 0; i < count; ++i) WriteNumber(into, i, Type::Narrow(values[i]));
    }
  });
}

// Changes `stored`, which must hold whole elements, on the way.
void UnpackRun(const Packing& packing, std::span<std::byte> stored, std::byte* into) {
  const Index width = ElementSize(packing.stored);
  if (packing.big_endian) ReverseEachNumber(stored, width);
  if (!IsFloat(packing.values)) {
    std::ranges::copy(stored, into);
    return;
  }
  const auto is_narrow = [](double factor) { return static_cast<float>(factor) == factor; };
  const bool in_float32 = packing.values == DType::kFloat32 &&
                          is_narrow(packing.scale.value_or(0)) &&
                          is_narrow(packing.offset.value_or(0));
  const auto unpack = in_float32 ? UnpackAs<float> : UnpackAs<double>;
  const Index total = std::ssize(stored) / width;
  for (Index first = 0; first < total; first += kUnpackedAtOnce) {
    unpack(packing, stored.data() + first * width, std::min(kUnpackedAtOnce, total - first),
           into + first * ElementSize(packing.values));
  }
}

class UnpackedChunks final : public ChunkedStore {
 public:
  UnpackedChunks(ChunkLayout layout, std::shared_ptr<ChunkedStore> stored, Packing packing)
      : ChunkedStore(std::move(layout)), stored_(std::move(stored)), packing_(std::move(packing)) {}

  absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                         std::span<std::byte> scratch) const override {
    const Index inner = stored_->layout().scratch_bytes;
    const std::span numbers = scratch.subspan(inner, stored_->layout().chunk_bytes());
    REAXIS_RETURN_IF_ERROR(stored_->ReadChunk(position, numbers, scratch.first(inner)));
    UnpackRun(packing_, numbers, into.data());
    return absl::OkStatus();
  }

  void PrefetchChunk(const Indices& position) const override { stored_->PrefetchChunk(position); }
  absl::Status Finish() override { return stored_->Finish(); }

 private:
  std::shared_ptr<ChunkedStore> stored_;
  Packing packing_;
};

class UnpackedBytes final : public Store {
 public:
  UnpackedBytes(std::shared_ptr<Store> stored, Packing packing)
      : stored_(std::move(stored)),
        packing_(std::move(packing)),
        from_(ElementSize(packing_.stored)),
        to_(ElementSize(packing_.values)) {}

  Access access() const override { return Access::kRandom; }
  Index size() const override { return stored_->size() / from_ * to_; }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    constexpr Index kReadAtOnce = Index{1} << 15;
    std::vector<std::byte> numbers;
    while (!into.empty()) {
      const Index whole = offset % to_ == 0 ? std::min(std::ssize(into) / to_, kReadAtOnce) : 0;
      numbers.resize(std::max<Index>(whole, 1) * from_);
      REAXIS_RETURN_IF_ERROR(stored_->Read(offset / to_ * from_, numbers));
      // An upload's messages may end within an element.
      std::byte one[kLargestElement];
      UnpackRun(packing_, numbers, whole > 0 ? into.data() : one);
      const Index done = whole > 0 ? whole * to_ : std::min(to_ - offset % to_, std::ssize(into));
      if (whole == 0) std::copy_n(one + offset % to_, done, into.begin());
      offset += done;
      into = into.subspan(done);
    }
    return absl::OkStatus();
  }

  void Prefetch(Index offset, Index size) override {
    stored_->Prefetch(offset / to_ * from_, size / to_ * from_);
  }
  absl::Status Finish() override { return stored_->Finish(); }

 private:
  std::shared_ptr<Store> stored_;
  Packing packing_;
  Index from_;  // The bytes of a stored number, and of a value.
  Index to_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> MakeUnpackedStore(const Input& input, Packing packing) {
  REAXIS_RETURN_IF_ERROR(ByteSize({packing.values, input.spec.shape}).status());
  auto chunks = std::dynamic_pointer_cast<ChunkedStore>(input.store);
  if (chunks == nullptr) return std::make_shared<UnpackedBytes>(input.store, std::move(packing));
  ChunkLayout layout = chunks->layout();
  layout.scratch_bytes = SaturatingAdd(layout.scratch_bytes, layout.chunk_bytes());
  layout.spec.dtype = packing.values;
  REAXIS_RETURN_IF_ERROR(ByteSize({packing.values, layout.chunk}).status());
  return std::make_shared<UnpackedChunks>(std::move(layout), std::move(chunks), std::move(packing));
}

}  // namespace reaxis
