#pragma once

#include <memory>
#include <string>

#include "core/formats/tiff/pages.h"

namespace reaxis {

// A chunked store of little-endian samples, whose chunks are the strips or tiles of `pages`.
// `label` starts its errors.
absl::StatusOr<std::shared_ptr<Store>> MakeSegmentStore(std::shared_ptr<Store> file,
                                                        TiffPages pages, std::string label);

}  // namespace reaxis
