#include "wire/rope.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/status.h"

namespace reaxis::wire {

void Rope::Append(SharedBytes piece) {
  if (piece.bytes.empty()) return;
  size_ += std::ssize(piece.bytes);
  pieces_.push_back(std::move(piece));
}

void Rope::Append(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  Append(SharedBytes{std::as_bytes(std::span(*owner)), owner});
}

void Rope::Append(const Rope& other) {
  for (const SharedBytes& piece : other.pieces()) Append(piece);
}

template <typename Visit>
void Rope::Consume(Index count, Visit visit) {
  REAXIS_CHECK(count >= 0 && count <= size_);
  size_ -= count;
  while (count > 0) {
    SharedBytes& piece = pieces_[front_];
    const Index length = std::min(count, std::ssize(piece.bytes));
    visit(piece.bytes.first(length), piece.owner);
    piece.bytes = piece.bytes.subspan(length);
    count -= length;
    if (piece.bytes.empty()) {
      piece.owner.reset();
      ++front_;
    }
  }
}

Rope Rope::Take(Index count) {
  Rope taken;
  Consume(count, [&](auto bytes, const auto& owner) { taken.Append(SharedBytes{bytes, owner}); });
  return taken;
}

void Rope::Skip(Index count) {
  Consume(count, [](auto, const auto&) {});
}

void Rope::Read(std::span<std::byte> into) {
  std::byte* next = into.data();
  Consume(std::ssize(into),
          [&](auto bytes, const auto&) { next = std::copy_n(bytes.data(), bytes.size(), next); });
}

std::string Rope::ToString() const {
  std::string bytes;
  bytes.reserve(size_);
  for (const SharedBytes& piece : pieces()) {
    bytes.append(reinterpret_cast<const char*>(piece.bytes.data()), piece.bytes.size());
  }
  return bytes;
}

}  // namespace reaxis::wire
