#include "core/images/decoder.h"

#include <algorithm>
#include <string>

#include "core/base/status.h"

namespace reaxis {

absl::StatusOr<std::span<const std::byte>> BlockReader::Next() {
  const Index left = file_.size() - position_;
  if (left == 0) {
    return Invalid("the ", format_, " is cut short: it ends after ", file_.size(), " bytes");
  }
  const bool in_memory = file_.access() == Access::kMemory;
  // The first block is small, because opening a file wants only its header.
  const Index size = in_memory ? left : std::min(left, position_ > 0 ? kBlockBytes : 8 << 10);
  const Index first = std::exchange(position_, position_ + size);
  if (in_memory) return file_.memory().bytes.subspan(first);
  block_.resize(size);
  REAXIS_RETURN_IF_ERROR(file_.Read(first, block_));
  return block_;
}

bool IsJpeg(std::string_view head) {
  return head.size() > 3 && head.starts_with("\xff\xd8\xff") &&
         static_cast<unsigned char>(head[3]) >= 0xc0;
}

bool IsPng(std::string_view head) { return head.starts_with("\x89PNG"); }

std::string_view OtherImageKind(std::string_view head) {
  const auto has = [&](std::size_t offset, std::string_view magic) {
    return head.size() >= offset && head.substr(offset).starts_with(magic);
  };
  if (has(0, "GIF87a") || has(0, "GIF89a")) return "a GIF image";
  if (has(0, "RIFF") && has(8, "WEBP")) return "a WebP image";
  if (!has(4, "ftyp")) return "";
  // The major brand is at 8, and the compatible ones start at 16.
  for (const std::size_t brand : {8, 16, 20, 24, 28}) {
    if (has(brand, "avif") || has(brand, "avis")) return "an AVIF image";
    if (has(brand, "hei") || has(brand, "hev")) return "a HEIC image";
  }
  return has(8, "mif1") || has(8, "msf1") ? "a HEIF image" : "";
}

absl::StatusOr<std::unique_ptr<Decoder>> MakeDecoder(Store& file) {
  std::string head(std::min<Index>(file.size(), 32), '\0');
  if (head.empty()) return Invalid("the image is empty");
  REAXIS_RETURN_IF_ERROR(file.Read(0, std::as_writable_bytes(std::span(head))));
  if (head.starts_with("\xff\xd8")) return MakeJpegDecoder(file);
  if (IsPng(head)) return MakePngDecoder(file);
  const std::string_view kind = OtherImageKind(head);
  if (!kind.empty()) return Invalid("it is ", kind, "; convert it to JPEG or PNG");
  return Invalid("it is not a JPEG or PNG file: it starts with ", Quoted(head.substr(0, 8)));
}

}  // namespace reaxis
