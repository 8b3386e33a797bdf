#include "net/url.h"

#include <uriparser/Uri.h>

#include <memory>
#include <stdexcept>
#include <string_view>

#include "mayfly/redis/codec.h"

namespace mayfly::redis::detail {
namespace {

constexpr std::uint16_t kDefaultPort = 6379;

[[noreturn]] void refuse_url(const std::string& complaint) {
  throw std::invalid_argument("mayfly: url " + complaint +
                              "; write redis[s]://[user:password@]host[:port][/database], and percent-encode "
                              "special characters in the password");
}

std::string_view view_of(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

std::string unescaped(std::string_view part) {
  std::string text(part);
  text.resize(static_cast<std::size_t>(uriUnescapeInPlaceA(text.data()) - text.data()));
  return text;
}

void read_credentials(std::string_view credentials, Url& url) {
  if (credentials.empty()) return;
  const std::size_t colon = credentials.find(':');
  if (colon != std::string_view::npos) {
    url.user = unescaped(credentials.substr(0, colon));
    credentials.remove_prefix(colon + 1);
  }
  if (!url.user.empty() || !credentials.empty()) url.password = unescaped(credentials);
}

}  // namespace

Url parse_url(const std::string& text) {
  UriUriA uri;
  if (uriParseSingleUriExA(&uri, text.data(), text.data() + text.size(), nullptr) != URI_SUCCESS) {
    refuse_url("is malformed");
  }
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, &uriFreeUriMembersA);
  if (uriNormalizeSyntaxExA(&uri, URI_NORMALIZE_SCHEME) != URI_SUCCESS) throw std::bad_alloc();

  Url url;
  const std::string_view scheme = view_of(uri.scheme);
  url.tls = scheme == "rediss" || scheme == "valkeys";
  if (!url.tls && scheme != "redis" && scheme != "valkey") refuse_url("has no known scheme");
  if (uri.query.first != nullptr || uri.fragment.first != nullptr) refuse_url("takes nothing after ? or #");
  read_credentials(view_of(uri.userInfo), url);

  url.endpoint.host = view_of(uri.hostText);
  if (url.endpoint.host.empty()) refuse_url("has no host");
  const std::string_view port = view_of(uri.portText);
  url.endpoint.port = port.empty() ? kDefaultPort : Codec<std::uint16_t>::decode(port).value_or(0);
  if (url.endpoint.port == 0) refuse_url("has a port outside 1 to 65535");

  for (const UriPathSegmentA* segment = uri.pathHead; segment != nullptr; segment = segment->next) {
    if (view_of(segment->text).empty()) continue;
    const std::optional<unsigned> database = Codec<unsigned>::decode(view_of(segment->text));
    if (!database || segment != uri.pathHead) refuse_url("has a database that is not a number");
    url.database = *database;
  }
  return url;
}

}  // namespace mayfly::redis::detail
