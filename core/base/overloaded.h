#pragma once

namespace reaxis {

// Makes one visitor of several lambdas. std::visit then refuses to compile if a case is missing.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace reaxis
