// The codecs as they are in a build that found none of their libraries.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "core/formats/chunks/codecs.h"

namespace reaxis {
namespace {

TEST(WithoutCompressors, EachNamesItsPackage) {
  for (const auto& [kind, package] : {std::pair(Codec::kZstd, "libzstd-dev"),
                                      {Codec::kGzip, "libdeflate-dev"},
                                      {Codec::kZlib, "libdeflate-dev"},
                                      {Codec::kBlosc, "libblosc-dev"}}) {
    const absl::Status status = CodecChain::Create({{kind}}, 64).status();
    EXPECT_THAT(std::string(status.message()), ::testing::HasSubstr(package));
  }
}

TEST(WithoutCompressors, TheOtherCodecsRemain) {
  EXPECT_TRUE(CodecChain::Create({{Codec::kShuffle, 0, 4}, {Codec::kCrc32c}}, 64).ok());
}

}  // namespace
}  // namespace reaxis
