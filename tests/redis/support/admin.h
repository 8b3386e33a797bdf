#pragma once

#include <hiredis/hiredis.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rig {

inline const std::string kNil = "(nil)";

// A plain hiredis connection, to see and change what a server holds without going through Mayfly.
class Admin {
 public:
  explicit Admin(int port);

  // The reply as text, with an array's elements on lines of their own. Throws for an error.
  std::string run(const std::vector<std::string>& words);
  std::int64_t number(const std::vector<std::string>& words) { return std::stoll(run(words)); }
  // The number that follows `label` in INFO, or 0.
  std::int64_t info(const std::string& label);

  [[nodiscard]] redisContext* context() const { return context_.get(); }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace rig
