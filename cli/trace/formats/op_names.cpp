#include "trace/formats/op_names.h"

#include "trace/error.h"
#include "trace/text.h"

namespace mayfly::trace {

std::optional<Op> parse_op(std::string_view name) {
  if (is_word(name, "get")) return Op::get;
  if (is_one_of(name, "set put add replace cas append prepend incr decr insert store setex")) return Op::set;
  if (is_one_of(name, "gets read r head lookup fetch select hit miss 28 08 88 a8")) return Op::get;
  if (is_one_of(name, "write w update 2a 0a 8a aa")) return Op::change;
  if (is_one_of(name, "delete del erase remove unlink invalidate purge post patch")) return Op::erase;
  if (is_one_of(name, "options trace connect touch")) return std::nullopt;
  throw BadText("expected an operation such as get, set, delete, read or write");
}

}  // namespace mayfly::trace
