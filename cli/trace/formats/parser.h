#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/request.h"

namespace mayfly::trace {

// What one line stands for. A key points into the line, the parser or `keys_`.
class ParsedLine {
 public:
  void clear() {
    requests.clear();
    is_ignored = false;
    unapplied = {};
    keys_used_ = 0;
  }

  // An empty string that stays in place until clear(), for a key that the line does not spell out.
  std::string& new_key() {
    if (keys_used_ == keys_.size()) keys_.emplace_back();
    std::string& key = keys_[keys_used_++];
    key.clear();
    return key;
  }

  std::vector<Request> requests;
  bool is_ignored = false;     // well formed, but nothing that a cache would see
  std::string_view unapplied;  // names a command that changes data in a way that no request stands for

 private:
  std::deque<std::string> keys_;
  std::size_t keys_used_ = 0;
};

class Parser {
 public:
  virtual ~Parser() = default;

  // Takes each line in turn, unless it is blank. Throws BadText, and can go on with the next line.
  virtual void parse(std::string_view line, ParsedLine& out) = 0;

  [[nodiscard]] virtual bool has_times() const { return true; }
  [[nodiscard]] virtual bool has_sizes() const { return true; }
  // Nonzero for a binary format, whose "lines" are records of this size.
  [[nodiscard]] virtual std::size_t record_bytes() const { return 0; }
  // Whether the last line left a quoted field open.
  [[nodiscard]] virtual bool is_inside_row() const { return false; }
  // What a user should know about how the file is read.
  [[nodiscard]] virtual std::string details() const { return {}; }
  // The headings of a table's columns that no part of a request comes from.
  [[nodiscard]] virtual std::vector<std::string> unused_columns() const { return {}; }
};

std::unique_ptr<Parser> make_keys_parser();
std::unique_ptr<Parser> make_access_log_parser();
std::unique_ptr<Parser> make_redis_monitor_parser();
std::unique_ptr<Parser> make_twitter_parser();
std::unique_ptr<Parser> make_arc_parser();
std::unique_ptr<Parser> make_oracle_general_parser();

bool looks_like_oracle_general(std::string_view start);

}  // namespace mayfly::trace
