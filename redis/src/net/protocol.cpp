#include "net/protocol.h"

#include <array>
#include <new>
#include <stdexcept>

namespace mayfly::redis::detail {

std::string command(std::initializer_list<std::string_view> words) {
  constexpr std::size_t kMostWords = 8;
  std::array<const char*, kMostWords> starts{};
  std::array<std::size_t, kMostWords> sizes{};
  std::size_t count = 0;
  for (const std::string_view word : words) {
    starts.at(count) = word.empty() ? "" : word.data();
    sizes.at(count++) = word.size();
  }
  sds formatted = nullptr;  // the variant without sds is slower, since it calls sprintf
  const auto size =
      redisFormatSdsCommandArgv(&formatted, static_cast<int>(count), starts.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(char*)> owner(formatted, &redisFreeSdsCommand);
  return {formatted, static_cast<std::size_t>(size)};
}

bool ReplyView::is_nil() const { return reply_ != nullptr && reply_->type == REDIS_REPLY_NIL; }

bool ReplyView::is_string() const { return reply_ != nullptr && reply_->type == REDIS_REPLY_STRING; }

bool ReplyView::is_push() const {
#if HIREDIS_MAJOR >= 1
  return reply_ != nullptr && reply_->type == REDIS_REPLY_PUSH;
#else
  return false;
#endif
}

bool ReplyView::is_error(std::string_view prefix) const {
  return reply_ != nullptr && reply_->type == REDIS_REPLY_ERROR && text().starts_with(prefix);
}

std::string_view ReplyView::text() const {
  if (reply_ == nullptr || reply_->str == nullptr) return {};
  return {reply_->str, reply_->len};
}

std::optional<std::int64_t> ReplyView::integer() const {
  if (reply_ == nullptr || reply_->type != REDIS_REPLY_INTEGER) return std::nullopt;
  return reply_->integer;
}

std::size_t ReplyView::size() const { return reply_ != nullptr ? reply_->elements : 0; }

ReplyView ReplyView::operator[](std::size_t index) const {
  return ReplyView(index < size() ? reply_->element[index] : nullptr);
}

ReplyView ReplyView::field(std::string_view name) const {
  for (std::size_t index = 0; index < size(); index += 2) {
    if ((*this)[index].text() == name) return (*this)[index + 1];
  }
  return ReplyView();
}

void Reply::Free::operator()(redisReply* reply) const { freeReplyObject(reply); }

ReplyReader::ReplyReader() : reader_(redisReaderCreate(), &redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
}

void ReplyReader::feed(std::string_view bytes) {
  check(redisReaderFeed(reader_.get(), bytes.data(), bytes.size()));
}

Reply ReplyReader::next() {
  void* reply = nullptr;
  check(redisReaderGetReply(reader_.get(), &reply));
  return Reply(static_cast<redisReply*>(reply));
}

void ReplyReader::check(int result) const {
  if (result != REDIS_OK) throw std::runtime_error(std::string("unreadable reply: ") + reader_->errstr);
}

}  // namespace mayfly::redis::detail
