#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cstdlib>

#include "support/script.h"

namespace mayfly::test {
namespace {

// Set RC_PARAMS, to "seed=7 max_success=100000 max_size=400" for instance, for a longer search.
TEST(Operations, AgreeWithTheModel) {
  setenv("RC_PARAMS", "seed=1 max_success=500 max_size=400", 0);
  // At any smaller size, the high bytes of a command would stay zero.
  const auto words = rc::gen::container<std::vector<std::uint32_t>>(
      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
  EXPECT_TRUE(rc::check([&] {
    std::vector<Command> script;
    for (const std::uint32_t word : *words) script.push_back(std::bit_cast<Command>(word));
    if (const std::string violation = run_script(script); !violation.empty()) RC_FAIL(violation);
  }));
}

}  // namespace
}  // namespace mayfly::test
