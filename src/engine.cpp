#include "engine.h"

#include <random>
#include <utility>

#include "mayfly/detail/store/stored_key.h"
#include "mayfly/detail/whole_cache.h"
#include "platform/platform.h"
#include "validate.h"

namespace mayfly::detail {

namespace {

constinit Reader no_reader;

std::uint64_t random_seed() {
  static const std::uint64_t secret = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  static std::atomic<std::uint64_t> caches{0};
  // The time keeps forked children apart.
  return mix(secret + caches.fetch_add(1, std::memory_order_relaxed)) ^
         mix(~secret + static_cast<std::uint64_t>(platform::uptime()));
}

PolicyContext policy_context(const Engine& engine) {
  return {.max_age = engine.settings.ttl.value_or(Duration::never()).nanos(),
          .seed = mix(engine.seed + 1),
          .manual_clock = engine.settings.clock,
          .entries = [&engine] { return entries_held(engine); },
          .lookups =
              [&engine] {
                const Stats totals = stats(engine);
                return Lookups{.hits = totals.hits, .misses = totals.misses};
              }};
}

Layout layout_for(const Settings& settings, const LifetimePolicy* policy) {
  const LoadSettings& loading = settings.loading;
  return {
      settings.type,
      {.lru_links = settings.eviction == Eviction::lru,
       .refresh_time = loading.refresh_ahead != 0 || loading.stale_while_revalidate || loading.stale_if_error,
       .policy_words = policy != nullptr ? policy->state_words() : 0}};
}

}  // namespace

Core::Core(std::uint64_t seed, std::shared_ptr<ManualClock> clock) : time(std::move(clock)), hasher(seed) {}

Core& open_cache(Settings settings, const Hooks* hooks, MakePolicy make_policy) {
  std::unique_ptr<const Hooks> owned(hooks);
  validate(settings);
  const std::uint64_t seed = settings.seed ? *settings.seed : random_seed();
  return *new Engine(std::move(settings), seed, std::move(owned), make_policy);
}

Engine::Engine(Settings given, std::uint64_t its_seed, std::unique_ptr<const Hooks> its_hooks,
               MakePolicy make_policy)
    : Core(its_seed, given.clock),
      settings(std::move(given)),
      seed(its_seed),
      hooks(std::move(its_hooks)),
      lifeline(std::make_shared<Lifeline>(*this, Threads::instance())),
      new_policy_(make_policy(policy_context(*this))),
      arena(Arena::make(layout_for(settings, new_policy_.get()))),
      lifetimes(settings, arena->layout(), std::move(new_policy_)),
      knows_sizes(settings.has_weigher || settings.type.is_measurable),
      announces(settings.has_listener || lifetimes.policy_needs().removals),
      roster(Threads::instance()),
      upkeep(*this),
      table(index, *arena),
      room{.entries = {settings.max_entries.value(), settings.soft_limit},
           .bytes = {settings.max_bytes.value(), settings.soft_limit}},
      evictor(settings.eviction, *this, *arena, room) {
  nodes = arena.get();
  const bool stores_weights = settings.has_weigher || settings.type.destroy != nullptr;
  default_shape = lifetimes.shape_for(nullptr) | (stores_weights ? kHasWeight : Shape{0});
  allow_quick_writes();
  reports_misses = lifetimes.policy_needs().misses;
  if (settings.loading.refresh_ahead != 0) refresh_word = layout().refresh_word();
  forget_readers();
}

Engine::~Engine() {
  for (Member* member = roster.first(); member != nullptr;) {
    delete static_cast<Local*>(std::exchange(member, member->next_member));
  }
}

void Engine::forget_readers() {
  for (std::atomic<Reader*>& reader : readers) reader.store(&no_reader, std::memory_order_relaxed);
}

Local* Engine::local_if_known() const noexcept {
  const Thread* const thread = roster.threads().current_if_known();
  if (thread == nullptr || thread->index >= locals_.capacity()) return nullptr;
  return locals_[thread->index].load(std::memory_order_relaxed);  // stored by this record's thread
}

Local& Engine::find_or_add_local() {
  Thread& thread = roster.threads().current();
  Local* const known = local_if_known();
  return known != nullptr ? *known : add_local(thread);
}

Local& Engine::add_local(Thread& thread) {
  const Lock lock(setup_mutex_);
  locals_.reserve(std::size_t{thread.index} + 1);
  auto added = std::make_unique<Local>(thread, mix(seed + 2) + mix(roster.size()));
  if (settings.has_listener)
    added->key_scratch.reserve(TextKey::kInlineBytes);  // so that no event can be lost
  roster.add(*added);
  locals_[thread.index].store(added.get(), std::memory_order_relaxed);
  if (thread.index < ThreadRecord::kDirectThreads && !has_ended) {
    readers[thread.index].store(added.get(), std::memory_order_release);
  }
  return *added.release();
}

Flights& Engine::flights() {
  if (Flights* const known = flights_if_any()) [[likely]] {
    return *known;
  }
  const Lock lock(setup_mutex_);
  if (!owned_flights_) owned_flights_ = std::make_shared<Flights>(roster.threads());
  flights_.store(owned_flights_.get());
  return *owned_flights_;
}

}  // namespace mayfly::detail
