// Encoded images through the C++ library. The tests of the CLI hold the pixels to Pillow's.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "core/images/png_encoder.h"
#include "reaxis/engine.h"

namespace reaxis {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::byte> SmallPng() {
  const std::uint8_t pixels[] = {1, 2, 3, 4, 5, 6};
  std::vector<std::byte> file;
  const absl::Status status = EncodePng(
      {DType::kUint8, {2, 3}},
      [&](Sink& sink) { return sink.Write(0, 0, {std::as_bytes(std::span(pixels))}); },
      [&](std::span<const std::byte> bytes) {
        file.insert(file.end(), bytes.begin(), bytes.end());
        return absl::OkStatus();
      });
  EXPECT_TRUE(status.ok()) << status;
  return file;
}

TEST(Images, AChainSeesThePixelsOfEachInput) {
  const std::vector<std::byte> file = SmallPng();
  const Input inputs[] = {Input::FromImage(file), Input::FromImage(file, "same")};
  const auto results = Engine().Apply("add(@same) | permute()", inputs);
  ASSERT_TRUE(results.ok()) << results.status();
  EXPECT_THAT(results->front().values<std::uint8_t>(), ElementsAre(2, 8, 4, 10, 6, 12));
}

TEST(Images, OnlyARunReadsPastTheHeader) {
  std::vector<std::byte> file = SmallPng();
  file.resize(file.size() - 20);
  const Input inputs[] = {Input::FromImage(file)};
  Engine engine;
  const auto description = engine.Describe("permute()", inputs, Access::kMemory);
  ASSERT_TRUE(description.ok()) << description.status();
  EXPECT_THAT(description->outputs[0].spec.shape, ElementsAre(3, 2));
  EXPECT_THAT(engine.Apply("", inputs).status().ToString(), HasSubstr("cut short"));
}

TEST(Images, PixelsAreBounded) {
  const std::vector<std::byte> file = SmallPng();
  const Input inputs[] = {Input::FromImage(file)};
  EXPECT_TRUE(Engine({.max_pixels = 6}).Apply("", inputs).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(Engine({.max_pixels = 5}).Apply("", inputs).status()));
}

}  // namespace
}  // namespace reaxis
