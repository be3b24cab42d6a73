#pragma once

#include <memory>
#include <string>

#include "core/images/decoder.h"

namespace reaxis {

// A sequential store that decodes rows straight into the buffers of its reader. `header` is what
// the file had when it was opened.
std::shared_ptr<Store> MakePixelStream(std::shared_ptr<Store> file, ImageHeader header,
                                       std::string label, DecodeOptions options);

}  // namespace reaxis
