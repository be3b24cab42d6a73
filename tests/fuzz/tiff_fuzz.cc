#include "tests/fuzz/reader.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::FuzzReader("tiff", data, size);
  return 0;
}
