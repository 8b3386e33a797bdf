// Apache's and nginx's common, combined and vhost_combined formats:
// `[host:port] client ident user [time] "METHOD target PROTOCOL" status bytes ...`
#include "trace/error.h"
#include "trace/formats/parser.h"
#include "trace/text.h"
#include "trace/time_parser.h"

namespace mayfly::trace {
namespace {

// Empty unless the line starts with `host:port`, which no client's address looks like.
std::string_view virtual_host(std::string_view line) {
  std::string_view host = take_until(line, ' ');
  const bool has_port = is_digits(take_after_last(host, ':'));
  const bool has_client = take_until(line, ' ') != "-";
  return has_port && has_client && !contains(host, ':') ? host : std::string_view();
}

class AccessLogParser final : public Parser {
 public:
  void parse(std::string_view line, ParsedLine& out) override {
    const std::size_t time_end = line.find("] \"");
    if (time_end == std::string_view::npos) throw BadText(kExpected);
    std::string_view head = line.substr(0, time_end);
    const std::string_view time_text = take_after_last(head, '[');
    std::string_view rest = trim(line.substr(time_end + 1));
    std::optional<std::string_view> request = take_quoted(rest);
    take_while(rest, is_space);
    const auto status = to_integer(take_until(rest, ' '));
    const std::string_view bytes_text = take_until(rest, ' ');
    const auto bytes = to_integer(bytes_text);
    if (head.empty() || !request || !status || (!bytes && bytes_text != "-")) throw BadText(kExpected);
    const std::chrono::nanoseconds time = times_.parse(time_text);

    const std::string_view method = take_until(*request, ' ');
    const std::string_view target = trim(request->substr(0, request->rfind(" HTTP/")));
    const bool is_read = method == "GET" || method == "HEAD";
    // RFC 9111, section 4.4: an unsafe method that succeeds invalidates its target.
    const bool invalidates =
        !is_read && *status < kFirstError && is_one_of(method, "post put patch delete purge");
    out.is_ignored = target.empty() || !(is_read || invalidates);
    if (out.is_ignored) return;

    // These responses do not carry the whole object.
    const bool is_whole = method == "GET" && *status != kNotModified && *status != kPartial;
    const std::string_view host = virtual_host(head);
    out.requests.push_back({.key = host.empty() ? target : out.new_key().append(host).append(target),
                            .time = time,
                            .size = is_whole ? bytes : std::nullopt,
                            .op = is_read ? Op::get : Op::erase});
  }

 private:
  static constexpr const char* kExpected = "expected client ident user [time] \"request\" status bytes";
  static constexpr std::uint64_t kPartial = 206;
  static constexpr std::uint64_t kNotModified = 304;
  static constexpr std::uint64_t kFirstError = 400;

  TimeParser times_;
};

}  // namespace

std::unique_ptr<Parser> make_access_log_parser() { return std::make_unique<AccessLogParser>(); }

}  // namespace mayfly::trace
