// Floor division, remainder and power of single numbers, as NumPy defines them.
#pragma once

#include <cmath>
#include <type_traits>

namespace reaxis {

// The integer type in which arithmetic on T wraps, and is never undefined.
template <typename T>
using Wrapping = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;

template <typename T>
T Modulo(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  } else if constexpr (std::is_signed_v<T>) {
    if (b == 0 || b == -1) return 0;
    const T rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return b == 0 ? 0 : a % b;
  }
}

template <typename T>
T FloorDivide(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (b == 0) return a / b;
    // Taking the remainder off first leaves a quotient that is all but whole.
    const T rest = std::fmod(a, b);
    const T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    if (quotient == 0) return std::copysign(T{0}, a / b);
    const T below = std::floor(quotient);
    return quotient - below > T{0.5} ? below + 1 : below;
  } else if constexpr (std::is_signed_v<T>) {
    if (b == 0) return 0;
    if (b == -1) return static_cast<T>(0 - static_cast<Wrapping<T>>(a));
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    return b == 0 ? 0 : a / b;
  }
}

// An integer to a negative power is the true answer, cut toward zero.
template <typename T>
T Power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0) return base != 1 && base != -1 ? 0 : exponent % 2 == 0 ? 1 : base;
    }
    Wrapping<T> power = 1;
    for (auto square = static_cast<Wrapping<T>>(+base); exponent != 0; exponent /= 2) {
      if (exponent % 2 != 0) power *= square;
      square *= square;
    }
    return static_cast<T>(power);
  }
}

}  // namespace reaxis
