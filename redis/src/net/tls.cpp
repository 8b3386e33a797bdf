#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <new>
#include <stdexcept>

namespace mayfly::redis::detail {
namespace {

std::string take_openssl_error() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection ended";
}

void require_usable(int result, const std::string& field) {
  if (result != 1)
    throw std::invalid_argument("mayfly: " + field + " cannot be used: " + take_openssl_error());
}

bool is_address(const std::string& host) {
  ASN1_OCTET_STRING* const address = a2i_IPADDRESS(host.c_str());
  const bool parsed = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return parsed;
}

bool certifies(X509* certificate, const std::string& host) {
  if (is_address(host)) return X509_check_ip_asc(certificate, host.c_str(), 0) == 1;
  return X509_check_host(certificate, host.data(), host.size(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS,
                         nullptr) == 1;
}

}  // namespace

TlsContext::TlsContext(const TlsOptions& options)
    : context_(SSL_CTX_new(TLS_client_method()), &SSL_CTX_free), verifies_(options.verify) {
  if (!context_) throw std::bad_alloc();
  if (SSL_CTX_get_min_proto_version(get()) < TLS1_2_VERSION)
    SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION);
  SSL_CTX_set_options(get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_verify(get(), verifies_ ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  // An encrypted key is an error, not a prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(get(), [](char*, int, int, void*) { return -1; });

  require_usable(options.ca_file.empty()
                     ? SSL_CTX_set_default_verify_paths(get())
                     : SSL_CTX_load_verify_locations(get(), options.ca_file.c_str(), nullptr),
                 "tls.ca_file");
  if (options.cert_file.empty() && options.key_file.empty()) return;
  const std::string& key_file = options.key_file.empty() ? options.cert_file : options.key_file;
  require_usable(SSL_CTX_use_certificate_chain_file(get(), options.cert_file.c_str()), "tls.cert_file");
  require_usable(SSL_CTX_use_PrivateKey_file(get(), key_file.c_str(), SSL_FILETYPE_PEM), "tls.key_file");
}

template <class Transfer>
int TlsStream::carry(BIO* bio, int direction, Transfer transfer) noexcept {
  TlsStream& stream = *static_cast<TlsStream*>(BIO_get_data(bio));
  BIO_clear_retry_flags(bio);
  try {
    if (const std::size_t count = transfer(stream.socket_); count > 0) return static_cast<int>(count);
    BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
  } catch (...) {
    stream.socket_error_ = std::current_exception();
  }
  return -1;
}

const BIO_METHOD* TlsStream::transport() {
  static const BIO_METHOD* const shared = [] {
    BIO_METHOD* const method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "mayfly socket");
    if (method == nullptr) throw std::bad_alloc();
    BIO_meth_set_write(method, [](BIO* bio, const char* data, int size) {
      return carry(bio, BIO_FLAGS_WRITE,
                   [&](const Socket& socket) { return socket.send({data, data + size}); });
    });
    BIO_meth_set_read(method, [](BIO* bio, char* data, int size) {
      return carry(bio, BIO_FLAGS_READ,
                   [&](const Socket& socket) { return socket.receive({data, data + size}); });
    });
    BIO_meth_set_ctrl(method,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }();
  return shared;
}

TlsStream::TlsStream(const TlsContext& context, const Socket& socket, const std::string& host,
                     const std::string& url_host, Instant deadline)
    : socket_(socket), ssl_(SSL_new(context.get()), &SSL_free) {
  BIO* const bio = ssl_ ? BIO_new(transport()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  std::string server_name = is_address(host) ? url_host : host;
  if (!is_address(server_name)) {
    SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, server_name.data());
  }

  ERR_clear_error();
  for (int result = SSL_connect(ssl_.get()); result != 1; result = SSL_connect(ssl_.get())) {
    if (!socket_.wait(blocked_on(result), deadline)) {
      throw std::runtime_error("the TLS handshake timed out; is this the server's TLS port?");
    }
  }
  if (!context.verifies()) return;
  const std::unique_ptr<X509, void (*)(X509*)> certificate(SSL_get_peer_certificate(ssl_.get()), &X509_free);
  if (!certificate || !(certifies(certificate.get(), host) || certifies(certificate.get(), url_host))) {
    throw std::runtime_error("the server's certificate is for another host");
  }
}

short TlsStream::blocked_on(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return POLLIN;
  if (error == SSL_ERROR_WANT_WRITE) return POLLOUT;

  const std::string reason = take_openssl_error();
  if (socket_error_) std::rethrow_exception(socket_error_);
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
    throw std::runtime_error(std::string("the server's certificate is not trusted: ") +
                             X509_verify_cert_error_string(verdict));
  }
  throw std::runtime_error("TLS failed: " + reason);
}

std::size_t TlsStream::send(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  std::size_t count = 0;
  ERR_clear_error();
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) != 1) blocked_on(0);
  return count;
}

std::size_t TlsStream::receive(std::span<char> buffer) {
  const std::scoped_lock lock(mutex_);
  std::size_t count = 0;
  ERR_clear_error();
  if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) != 1) blocked_on(0);
  return count;
}

}  // namespace mayfly::redis::detail
