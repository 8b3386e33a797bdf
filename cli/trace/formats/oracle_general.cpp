// libCacheSim's oracleGeneral: packed little-endian records, each a read.
#include <fmt/format.h>

#include "trace/error.h"
#include "trace/formats/parser.h"

namespace mayfly::trace {
namespace {

constexpr std::size_t kRecordBytes = 24;

template <class Integer>
Integer take_little_endian(std::string_view& bytes) {
  Integer value = 0;
  for (std::size_t at = 0; at < sizeof(Integer); ++at) {
    value |= Integer{static_cast<unsigned char>(bytes[at])} << (8 * at);
  }
  bytes.remove_prefix(sizeof(Integer));
  return value;
}

struct Record {
  explicit Record(std::string_view bytes)
      : seconds(take_little_endian<std::uint32_t>(bytes)),
        object(take_little_endian<std::uint64_t>(bytes)),
        size(take_little_endian<std::uint32_t>(bytes)),
        next_access(static_cast<std::int64_t>(take_little_endian<std::uint64_t>(bytes))) {}

  std::uint32_t seconds;
  std::uint64_t object;
  std::uint32_t size;
  std::int64_t next_access;  // a request's number; -1 or the largest value for none
};

class OracleGeneralParser final : public Parser {
 public:
  void parse(std::string_view line, ParsedLine& out) override {
    if (line.size() != kRecordBytes) throw BadText("the last record is cut short");
    const Record record(line);
    const fmt::format_int digits(record.object);
    out.requests.push_back({.key = out.new_key().append(digits.data(), digits.size()),
                            .time = std::chrono::seconds(record.seconds),
                            .size = record.size});
  }

  [[nodiscard]] std::size_t record_bytes() const override { return kRecordBytes; }
};

}  // namespace

std::unique_ptr<Parser> make_oracle_general_parser() { return std::make_unique<OracleGeneralParser>(); }

bool looks_like_oracle_general(std::string_view start) {
  constexpr std::int64_t kMostRequests = std::int64_t{1} << 44;
  if (start.size() < kRecordBytes || start.find('\0') == std::string_view::npos) return false;
  for (; start.size() >= kRecordBytes; start.remove_prefix(kRecordBytes)) {
    const std::int64_t next = Record(start).next_access;
    const bool is_none = next == -1 || next == std::numeric_limits<std::int64_t>::max();
    if (!is_none && (next <= 0 || next > kMostRequests)) return false;
  }
  return true;
}

}  // namespace mayfly::trace
