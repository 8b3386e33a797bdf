#include "common/keys.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

constexpr double kExponent = 0.99;
constexpr std::uint64_t kSeed = 1;

double weight(double rank) { return std::pow(rank, -kExponent); }
double area_up_to(double rank) { return std::pow(rank, 1 - kExponent) / (1 - kExponent); }
double rank_at(double area) { return std::pow(area * (1 - kExponent), 1 / (1 - kExponent)); }

}  // namespace

// Rejection-inversion (Hörmann and Derflinger, 1996), which is exact and needs no table.
std::vector<std::uint32_t> zipf_ranks(std::size_t keys, std::size_t draws) {
  const auto last = static_cast<double>(keys);
  const double always_accepted = 2 - rank_at(area_up_to(2.5) - weight(2));
  std::mt19937_64 random(kSeed);
  std::uniform_real_distribution<double> areas(area_up_to(1.5) - 1, area_up_to(last + 0.5));

  std::vector<std::uint32_t> ranks;
  ranks.reserve(draws);
  while (ranks.size() < draws) {
    const double area = areas(random);
    const double point = rank_at(area);
    const double rank = std::clamp(std::floor(point + 0.5), 1.0, last);
    if (rank - point <= always_accepted || area >= area_up_to(rank + 0.5) - weight(rank)) {
      ranks.push_back(static_cast<std::uint32_t>(rank) - 1);
    }
  }
  return ranks;
}

std::vector<std::uint32_t> uniform_ranks(std::size_t keys, std::size_t draws) {
  std::mt19937_64 random(kSeed);
  std::uniform_int_distribution<std::uint32_t> any(0, static_cast<std::uint32_t>(keys - 1));
  std::vector<std::uint32_t> ranks(draws);
  for (std::uint32_t& rank : ranks) rank = any(random);
  return ranks;
}

Text::Flat Text::key(std::uint64_t rank) {
  constexpr std::string_view kPrefix = "session:";
  constexpr std::string_view kDigits = "0123456789abcdef";
  Flat key{};
  std::ranges::copy(kPrefix, key.letters.begin());
  std::uint64_t bits = scramble(rank);
  for (std::size_t at = kPrefix.size(); at < key.letters.size(); ++at, bits /= kDigits.size()) {
    key.letters[at] = kDigits[bits % kDigits.size()];
  }
  return key;
}

}  // namespace bench
