#include "support/audit.h"

#include <algorithm>
#include <vector>

#include "engine.h"
#include "mayfly/detail/whole_cache.h"
#include "support/violation.h"

namespace mayfly::detail {
namespace {

using test::require;

class Audit {
 public:
  explicit Audit(Engine& engine) : engine_(engine), extent_(engine.index.extent()) {}

  void run() {
    for (std::uint32_t id = 0; id < extent_.buckets(); ++id) check_chain(id);
    require(entries_held(engine_) == nodes_.size(), "size() differs from the table's count");
    require(bytes_held(engine_) == bytes_, "bytes() differs from the sum of the weights");
    if (engine_.settings.eviction == Eviction::lru) check_lru_list();
    engine_.for_each_local(
        [&](const Local& local) { nodes_.insert(nodes_.end(), local.retired.begin(), local.retired.end()); });
    std::ranges::sort(nodes_);
    require(std::ranges::adjacent_find(nodes_) == nodes_.end(), "a node is linked or retired twice");
  }

 private:
  void check_chain(std::uint32_t id) {
    const Bucket& home = engine_.index.buckets[id];
    require((home.control.load() & Bucket::kLocked) == 0, "a chain was left locked");
    chain_.clear();
    for (Bucket* bucket = &engine_.index.buckets[id]; bucket != nullptr;
         bucket = engine_.index.after(*bucket)) {
      require(bucket == &home || static_cast<bool>(bucket->occupied()), "an overflow bucket is empty");
      for (unsigned slot = 0; slot < Bucket::kSlots; ++slot) {
        const Position position{.bucket = bucket, .slot = slot};
        require((position.tag() == 0) == (position.number() == kNoNode), "a slot's tag and number disagree");
        require(position.tag() != 0 || bucket->next.load() == 0, "a chain has a gap before its last bucket");
        if (position.tag() != 0) check_entry(id, engine_.ref(position.number()));
      }
    }
  }

  void check_entry(std::uint32_t id, const NodeRef& ref) {
    require(extent_.bucket_of(ref.node->hash) == id, "an entry is outside its home chain");
    require(ref.node->references.load() != 0, "a linked node has no reference");
    require(engine_.due.is_filed(id, engine_.lifetimes.deadline(ref)), "a hint is later than a deadline");
    for (const Node* other : chain_) {
      require(other->hash != ref.node->hash || !engine_.hooks->same_key(*other, *ref.node),
              "a key has two entries");
    }
    chain_.push_back(ref.node);
    nodes_.push_back(ref.number);
    bytes_ += engine_.layout().weight(ref);
  }

  void check_lru_list() const {
    const auto links = [&](NodeNumber number) { return Layout::links(engine_.nodes->node(number)); };
    const auto oldest =
        std::ranges::find(nodes_, kNoNode, [&](NodeNumber each) { return links(each).older; });
    std::size_t length = 0;
    NodeNumber older = kNoNode;
    for (NodeNumber at = oldest == nodes_.end() ? kNoNode : *oldest; at != kNoNode; at = links(at).newer) {
      require(links(at).older == std::exchange(older, at), "the LRU links disagree");
      ++length;
    }
    require(length == nodes_.size(), "the LRU list differs from the table");
  }

  Engine& engine_;
  const TableExtent extent_;
  std::vector<const Node*> chain_;
  std::vector<NodeNumber> nodes_;
  std::size_t bytes_ = 0;
};

}  // namespace
}  // namespace mayfly::detail

std::string mayfly::test::audit_core(detail::Core& core) {
  detail::Engine& engine = detail::Engine::of(core);
  const detail::Pause pause(engine.gate, engine.roster, engine.local().self);
  return violation_in([&] { detail::Audit(engine).run(); });
}

std::size_t mayfly::test::longest_chain_of_core(const detail::Core& core) {
  std::size_t longest = 0;
  for (std::uint32_t id = 0; id < core.index.extent().buckets(); ++id) {
    longest = std::max<std::size_t>(longest, detail::Chain::lock(core.index, id).length());
  }
  return longest;
}
