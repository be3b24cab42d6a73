#pragma once

#include <memory>
#include <string>

#include "core/images/decoder.h"

namespace reaxis {

// How many decoders a stream may have at once. A file that is not in memory is for one thread.
int MostDecoders(const Store& file, const ImageHeader& header);

// A sequential store that decodes rows straight into the buffers of its reader. `header` is what
// the file had when it was opened.
std::shared_ptr<Store> MakePixelStream(std::shared_ptr<Store> file, ImageHeader header,
                                       std::string label, DecodeOptions options);

}  // namespace reaxis
