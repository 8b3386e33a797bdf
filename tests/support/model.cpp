#include "support/model.h"

#include <algorithm>

#include "support/token.h"
#include "support/violation.h"

namespace mayfly::test {

void Model::hear(int id, RemovalCause cause) {
  stats_.expired += cause == RemovalCause::expired ? 1 : 0;
  stats_.evicted += cause == RemovalCause::evicted ? 1 : 0;
  // Any call may sweep.
  if (cause != RemovalCause::expired || unswept_.erase(id) == 0) heard_.push_back({id, cause});
}

void Model::end_call() const { require(heard_.empty(), "a value was removed for no reason"); }

void Model::expect(Removal removal) {
  require(heard_.remove(removal) == 1, "a removal was not announced once with its cause");
}

const Model::Entry* Model::find(int key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry != entries_.end() ? &*entry : nullptr;
}

std::size_t Model::bytes() const {
  std::size_t total = 0;
  for (const Entry& entry : entries_) total += entry.bytes;
  return total;
}

void Model::renew(Entry& entry) const {
  entry.deadline = std::min(entry.end_of_age, detail::after(now_, entry.idle_ttl));
}

int Model::get(int key) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  ++(entry == entries_.end() ? stats_.misses : stats_.hits);
  if (entry == entries_.end()) return kAbsent;
  renew(*entry);
  entries_.splice(entries_.end(), entries_, entry);
  return entry->id;
}

bool Model::put(int key, int id, const PutOptions& options) {
  const Time ttl = options.ttl ? options.ttl->nanos() : rules_.ttl;
  Entry added{.key = key,
              .id = id,
              .bytes = std::max<std::size_t>(1, options.bytes.value()),
              .end_of_age = detail::after(now_, options.ttl_is_cap ? std::min(ttl, rules_.ttl) : ttl),
              .idle_ttl = options.idle_ttl ? options.idle_ttl->nanos() : rules_.idle_ttl,
              .deadline = 0};
  if (const Entry* old = find(key); old != nullptr && options.keep_ttl) {
    added.end_of_age = old->end_of_age;
    added.idle_ttl = old->idle_ttl;
  }
  renew(added);
  erase(key, RemovalCause::replaced);
  if (added.deadline <= now_ || rules_.max_entries == 0 || added.bytes > rules_.max_bytes) return false;
  evict_down_to(rules_.max_entries - 1, rules_.max_bytes - added.bytes);
  entries_.push_back(added);
  ++stats_.puts;
  return true;
}

bool Model::erase(int key, RemovalCause cause) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return false;
  expect({entry->id, cause});
  entries_.erase(entry);
  return true;
}

bool Model::set_ttl(int key, Time ttl) {
  if (ttl <= 0) return erase(key, RemovalCause::expired);
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return false;
  entry->end_of_age = detail::after(now_, ttl);
  renew(*entry);
  return true;
}

void Model::advance(Time span) {
  now_ += span;
  entries_.remove_if(
      [&](const Entry& entry) { return entry.deadline <= now_ && unswept_.insert(entry.id).second; });
}

// Adaptive eviction may choose any victim, so there the model follows the listener.
void Model::evict_down_to(std::size_t entries, std::size_t bytes) {
  while (entries_.size() > entries || this->bytes() > bytes) {
    const auto eviction = std::ranges::find(heard_, RemovalCause::evicted, &Removal::cause);
    require(eviction != heard_.end(), "the cache is over its limit");
    const auto victim = std::ranges::find(entries_, eviction->id, &Entry::id);
    require(victim != entries_.end(), "what was evicted was not live");
    require(!rules_.is_lru || victim == entries_.begin(), "the victim was not the least recently used");
    erase(victim->key, RemovalCause::evicted);
  }
}

void Model::resize(std::size_t max_entries, std::size_t max_bytes) {
  rules_.max_entries = max_entries;
  rules_.max_bytes = max_bytes;
  evict_down_to(max_entries, max_bytes);
}

void Model::cleanup() {
  require(unswept_.empty(), "cleanup() left an expired entry");
  const auto soft = [&](std::size_t limit) {
    return limit == unbounded.value()
               ? limit
               : static_cast<std::size_t>(static_cast<double>(limit) * rules_.soft_limit);
  };
  evict_down_to(soft(rules_.max_entries), soft(rules_.max_bytes));
}

}  // namespace mayfly::test
