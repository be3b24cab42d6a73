// What the tests of the CLI cannot reach: every narrow value as text, and a program's own locale.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <cstring>
#include <locale>
#include <random>

#include "core/formats/npy/npy.h"
#include "core/formats/text/element.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using Element = std::array<std::byte, kLargestElement>;

bool HasNan(DType dtype, const Element& element) {
  const DType part = PartType(dtype);
  return IsFloat(part) && (std::isnan(LoadFloat(part, element.data())) ||
                           std::isnan(LoadFloat(part, element.data() + ElementSize(part))));
}

TEST(ElementText, ReadsBackToTheSameBits) {
  std::mt19937_64 random(1);
  for (const DType dtype : AllDTypes()) {
    const Index size = ElementSize(dtype);
    const std::uint64_t count = dtype == DType::kBool ? 2 : size <= 2 ? 1 << (8 * size) : 20'000;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::array<std::uint64_t, 2> bits = {size <= 2 ? i : random(), random()};
      Element written = {};
      Element read = {};
      std::memcpy(written.data(), bits.data(), size);
      std::string text;
      AppendElement(dtype, written.data(), text);
      ASSERT_EQ(ParseElement(text, dtype, read.data()), Parsed::kOk) << text;
      ASSERT_TRUE(HasNan(dtype, written) ? HasNan(dtype, read) : read == written)
          << DTypeName(dtype) << " " << text;
      if (IsFloat(dtype)) {
        ASSERT_NE(text.find_first_of(".en"), text.npos) << text;
      }
    }
  }
}

TEST(ElementText, RefusesWhatTheDTypeCannotHold) {
  using enum DType;
  const std::pair<const char*, DType> misfits[] = {{"128", kInt8},
                                                   {"-129", kInt8},
                                                   {"-1", kUint64},
                                                   {"2", kBool},
                                                   {"1.5", kInt32},
                                                   {"nan", kInt32},
                                                   {"inf", kInt64},
                                                   {"65520", kFloat16},
                                                   {"inf", kFloat8E4m3fn},
                                                   {"1e39", kFloat32},
                                                   {"1e309", kFloat64},
                                                   {"18446744073709551616", kUint64},
                                                   {"-9223372036854775809", kInt64}};
  Element element;
  for (const auto& [text, dtype] : misfits) {
    EXPECT_EQ(ParseElement(text, dtype, element.data()), Parsed::kDoesNotFit) << text;
  }
  for (const char* text : {"", "-", "1e", "0x10", "1.2.3", "1 2", "(5)"}) {
    EXPECT_EQ(ParseElement(text, kFloat64, element.data()), Parsed::kNotANumber) << text;
  }
}

TEST(ElementText, TinyNumbersBecomeZero) {
  Element element;
  ASSERT_EQ(ParseElement("-1e-999", DType::kFloat64, element.data()), Parsed::kOk);
  EXPECT_EQ(LoadFloat(DType::kFloat64, element.data()), 0);
  EXPECT_TRUE(std::signbit(LoadFloat(DType::kFloat64, element.data())));
}

TEST(Writers, IgnoreTheGlobalLocale) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  const std::string header = MakeNpyHeader({DType::kUint8, {1200, 2}});
  std::string number;
  AppendFloat(1234.5, number);
  std::locale::global(before);
  EXPECT_THAT(header, testing::HasSubstr("'shape': (1200, 2)"));
  EXPECT_EQ(number, "1234.5");
}

}  // namespace
}  // namespace reaxis
