#pragma once

#include <stdexcept>
#include <string>

// How the checks that also run outside GoogleTest report a fault.
namespace mayfly::test {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Violation(otherwise);
}

inline void require_none(const std::string& violation) { require(violation.empty(), violation.c_str()); }

// "" if `check` passes.
template <class Check>
std::string violation_in(Check check) {
  try {
    check();
    return "";
  } catch (const Violation& violation) {
    return violation.what();
  }
}

}  // namespace mayfly::test
