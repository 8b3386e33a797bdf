// Rules made of other rules. They nest, and take rules of your own.
#pragma once

#include <functional>
#include <tuple>
#include <utility>

#include "mayfly/duration.h"

namespace mayfly::ttl {

enum class Pick { shortest, longest };

template <class... Rules>
struct Picked {
  Pick pick;
  std::tuple<Rules...> rules;
};

template <class Base>
struct Scaled {
  Base base;
  std::function<double()> factor;
};

template <class Base, class By>
struct ScaledByRule {
  Base base;
  By by;
  Duration neutral;
};

// An entry expires as soon as one of the rules would have it expire.
template <class... Rules>
Picked<Rules...> shortest(Rules... rules) {
  return {Pick::shortest, {std::move(rules)...}};
}

// An entry lives for as long as one of the rules would keep it.
template <class... Rules>
Picked<Rules...> longest(Rules... rules) {
  return {Pick::longest, {std::move(rules)...}};
}

// The lifetimes of `base`, times what `factor` returns when the entry is written. It is called from many
// threads.
template <class Base>
Scaled<Base> scaled(Base base, std::function<double()> factor) {
  return {std::move(base), std::move(factor)};
}

// The factor is the lifetime that `by` gives to the write, divided by `neutral`. So
// `scaled(ByFrequency{}, ByTimeOfDay{}, 15min)` doubles every tier at noon and cuts it to a third at night.
template <class Base, class By>
ScaledByRule<Base, By> scaled(Base base, By by, Duration neutral) {
  return {std::move(base), std::move(by), neutral};
}

}  // namespace mayfly::ttl
