#pragma once

#include <string>

namespace mayfly::redis {

// For a `rediss://` URL. Files are PEM.
struct TlsOptions {
  std::string ca_file = {};    // whom to trust; the system's authorities if empty
  std::string cert_file = {};  // this client's certificate, for servers that ask for one
  std::string key_file = {};   // its key, if that is not in `cert_file`
  bool verify = true;          // the server's certificate and host name
};

}  // namespace mayfly::redis
