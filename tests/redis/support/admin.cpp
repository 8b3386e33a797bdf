#include "support/admin.h"

#include <stdexcept>

namespace rig {
namespace {

std::string text_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_NIL) return kNil;
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  if (reply.type != REDIS_REPLY_ARRAY) return {reply.str, reply.len};
  std::string lines;
  for (std::size_t index = 0; index < reply.elements; ++index) lines += text_of(*reply.element[index]) + '\n';
  return lines;
}

}  // namespace

Admin::Admin(int port) : context_(redisConnect("127.0.0.1", port), &redisFree) {
  if (context_->err != 0) throw std::runtime_error(context_->errstr);
  run({"AUTH", "admin", "any"});
}

std::string Admin::run(const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, void (*)(void*)> owner(
      redisCommandArgv(context(), static_cast<int>(words.size()), starts.data(), sizes.data()),
      &freeReplyObject);
  const auto* const reply = static_cast<const redisReply*>(owner.get());
  if (reply == nullptr) throw std::runtime_error(words[0] + ": " + context_->errstr);
  if (reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(words[0] + ": " + text_of(*reply));
  return text_of(*reply);
}

std::int64_t Admin::info(const std::string& label) {
  const std::string text = run({"INFO", "everything"});
  const std::size_t place = text.find('\n' + label);
  return place == std::string::npos ? 0 : std::stoll(text.substr(place + 1 + label.size()));
}

}  // namespace rig
