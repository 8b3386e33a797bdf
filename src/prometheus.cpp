#include "mayfly/prometheus.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace mayfly::prometheus {

namespace {

struct Metric {
  std::string_view name;
  std::string_view help;
  std::string (*value)(const Reading&);
};

// Only integers are formatted, since no locale changes those.
template <std::uint64_t Stats::* kField>
std::string count_of(const Reading& cache) {
  return std::to_string(cache.stats.*kField);
}

std::string load_seconds_of(const Reading& cache) {
  constexpr std::uint64_t kSecond = std::nano::den;
  const auto nanos = static_cast<std::uint64_t>(cache.stats.load_time.count());
  return std::to_string(nanos / kSecond) + '.' + std::to_string(kSecond + (nanos % kSecond)).substr(1);
}

constexpr auto kMetrics = std::to_array<Metric>({
    {"mayfly_entries", "Entries held.", [](const Reading& cache) { return std::to_string(cache.entries); }},
    {"mayfly_size_bytes", "Total size of the entries held, as max_bytes counts it.",
     [](const Reading& cache) { return std::to_string(cache.bytes); }},
    {"mayfly_hits_total", "Reads answered from the cache.", count_of<&Stats::hits>},
    {"mayfly_misses_total", "Reads not answered from the cache.", count_of<&Stats::misses>},
    {"mayfly_puts_total", "Values stored.", count_of<&Stats::puts>},
    {"mayfly_evictions_total", "Values removed to make room.", count_of<&Stats::evicted>},
    {"mayfly_expirations_total", "Values removed after their deadline.", count_of<&Stats::expired>},
    {"mayfly_listener_failures_total", "Exceptions dropped from callbacks.",
     count_of<&Stats::listener_failures>},
    {"mayfly_loads_total", "Loads finished, including failures and refreshes.", count_of<&Stats::loads>},
    {"mayfly_load_failures_total", "Loads that failed.", count_of<&Stats::load_failures>},
    {"mayfly_load_seconds_total", "Time spent loading.", load_seconds_of},
    {"mayfly_refreshes_total", "Loads started while a value was still served.", count_of<&Stats::refreshes>},
    {"mayfly_stale_hits_total", "Expired values handed to loading calls.", count_of<&Stats::stale_hits>},
});

// The length of the UTF-8 character that `text` starts with. Zero if it is malformed or an ASCII control.
std::size_t character_length(std::string_view text) {
  struct Range {
    unsigned char low;
    unsigned char high;
    [[nodiscard]] bool has(char byte) const {
      return low <= static_cast<unsigned char>(byte) && static_cast<unsigned char>(byte) <= high;
    }
  };
  struct Form {
    std::size_t length;
    Range first;
    Range second;
  };
  constexpr Range kTail{0x80, 0xBF};
  constexpr std::array<Form, 9> kForms = {{{1, {0x20, 0x7E}, {}},  // from RFC 3629, section 4
                                           {2, {0xC2, 0xDF}, kTail},
                                           {3, {0xE0, 0xE0}, {0xA0, 0xBF}},
                                           {3, {0xE1, 0xEC}, kTail},
                                           {3, {0xED, 0xED}, {0x80, 0x9F}},
                                           {3, {0xEE, 0xEF}, kTail},
                                           {4, {0xF0, 0xF0}, {0x90, 0xBF}},
                                           {4, {0xF1, 0xF3}, kTail},
                                           {4, {0xF4, 0xF4}, {0x80, 0x8F}}}};
  const auto form = std::ranges::find_if(kForms, [&](const Form& each) { return each.first.has(text[0]); });
  if (form == kForms.end() || form->length > text.size()) return 0;
  for (std::size_t index = 1; index < form->length; ++index) {
    if (!(index == 1 ? form->second : kTail).has(text[index])) return 0;
  }
  return form->length;
}

// Prometheus drops a whole page for one byte that is not UTF-8, so such a byte is spelled out, as in \xff.
std::string label_for(std::string_view name) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string label = "{cache=\"";
  while (!name.empty()) {
    const std::size_t length = character_length(name);
    const auto byte = static_cast<unsigned char>(name[0]);
    if (byte == '\n') {
      label += "\\n";
    } else if (length == 0) {
      label += {'\\', '\\', 'x', kHex[byte / kHex.size()], kHex[byte % kHex.size()]};
    } else {
      if (byte == '"' || byte == '\\') label += '\\';
      label += name.substr(0, length);
    }
    name.remove_prefix(std::max<std::size_t>(1, length));
  }
  return label + "\"}";
}

void refuse_repeated(std::vector<std::string> labels) {
  std::ranges::sort(labels);
  if (const auto repeated = std::ranges::adjacent_find(labels); repeated != labels.end()) {
    throw std::invalid_argument("mayfly: two caches would both be labelled " + *repeated);
  }
}

}  // namespace

std::string text(const std::vector<Reading>& caches) {
  std::vector<std::string> labels;
  labels.reserve(caches.size());
  for (const Reading& cache : caches) labels.push_back(label_for(cache.name));
  refuse_repeated(labels);

  std::string page;
  const auto add_line = [&page](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) page += part;
    page += '\n';
  };
  for (const Metric& metric : kMetrics) {
    add_line({"# HELP ", metric.name, " ", metric.help});
    add_line({"# TYPE ", metric.name, metric.name.ends_with("_total") ? " counter" : " gauge"});
    for (std::size_t index = 0; index < caches.size(); ++index) {
      add_line({metric.name, labels[index], " ", metric.value(caches[index])});
    }
  }
  return page;
}

}  // namespace mayfly::prometheus
