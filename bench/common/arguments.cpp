#include "common/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace bench {

bool Arguments::wants(std::string_view row) const {
  return words.empty() ||
         std::ranges::any_of(words, [&](const std::string& word) { return row.find(word) != row.npos; });
}

Arguments parse_arguments(int argc, char** argv, const std::vector<std::size_t>& usual_sizes,
                          const std::vector<std::size_t>& quick_sizes) {
  constexpr std::size_t kFewestEntries = 1000;
  Arguments arguments;
  bool quick = false;
  for (const std::string_view word : std::vector<std::string_view>(argv + 1, argv + argc)) {
    std::size_t size = 0;
    const bool is_number = std::from_chars(word.begin(), word.end(), size).ptr == word.end();
    if (word == "--quick") {
      quick = true;
    } else if (is_number && size >= kFewestEntries) {
      arguments.sizes.push_back(size);
    } else if (!is_number && !word.starts_with('-')) {
      arguments.words.emplace_back(word);
    } else {
      fmt::print(stderr,
                 "Usage: {} [--quick] [ENTRIES...] [WORD...]\n"
                 "ENTRIES is at least {}. With words, only the rows that hold one of them are measured.\n",
                 argv[0], kFewestEntries);
      std::exit(EXIT_FAILURE);
    }
  }
  if (arguments.sizes.empty()) arguments.sizes = quick ? quick_sizes : usual_sizes;
  return arguments;
}

}  // namespace bench
