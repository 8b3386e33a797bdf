#include "fixture.h"

namespace rig {
namespace {

using Passwords = WithServer;

TEST_F(Passwords, AWrongOneIsReportedAndRetried) {
  server.run({"CONFIG", "SET", "requirepass", "right"});
  EXPECT_THAT(Shared(options).health().last_error, HasSubstr("wants a password"));

  Shared cache(patient(server.url(":hunter2")));
  expect_outage(cache);
  EXPECT_THAT(cache.health().last_error,
              AllOf(HasSubstr("wrong user name or password"), Not(HasSubstr("hunter2"))));
  server.run({"CONFIG", "SET", "requirepass", "hunter2"});
  expect_working(cache, server);
}

TEST_F(Passwords, ReconnectionBacksOff) {
  const Shared cache(patient(server.url("nobody:wrong")));
  const auto start = Steady::now();
  ASSERT_TRUE(eventually([&] { return server.info("errorstat_WRONGPASS:count=") >= 7; }));
  EXPECT_GT(Steady::now() - start, 100ms);
}

TEST_F(Passwords, TheDocumentedPermissionsAreEnough) {
  server.run({"ACL",
              "SETUSER",
              "app",
              "on",
              ">p@ss/w:rd",
              "~mayfly:t:*",
              "&__redis__:invalidate",
              "+get",

              "+set",
              "+setrange",
              "+del",
              "+pttl",
              "+pexpire",
              "+pexpireat",
              "+pexpiretime",
              "+eval",
              "+ping",
              "+select",
              "+subscribe",
              "+client|tracking",
              "+client|info",
              "+client|kill",
              "+cluster|slots",
              "+asking"});
  options.url = server.url("app:p%40ss%2Fw:rd");
  options.local.ttl_policy = mayfly::ttl::Sliding{.base = 20min};
  Shared cache(options);
  expect_working(cache, server);
  EXPECT_EQ(load(cache, "k", "v"), "v");
  server.run({"PEXPIRE", stored_key("k"), "60000"});
  EXPECT_EQ(read(cache, "k"), "v");
  EXPECT_GT(millis_left("k"), 60'000);
  EXPECT_EQ(cache.health().last_error, "");
}

// Self-signed, so each certificate is its own authority.
class Tls : public testing::Test {
 protected:
  std::string certify(const std::string& name, const std::string& host) {
    std::string file = folder.file(name + ".pem");
    Process openssl(
        {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
         "/CN=" + name, "-addext", "subjectAltName=" + host, "-keyout", file, "-out", file},
        folder.file("log"));
    EXPECT_EQ(openssl.wait(), 0);
    return file;
  }
  void present(const std::string& file) const {
    server.run({"CONFIG", "SET", "tls-cert-file", file, "tls-key-file", file});
  }

  TempFolder folder;
  Port port;
  std::string good = certify("good", "IP:127.0.0.1");
  Server server{"tls-port " + port.text() + "\ntls-auth-clients no\ntls-cert-file " + good +
                "\ntls-key-file " + good + "\ntls-ca-cert-file " + good};
  Shared::Options options = patient("rediss://127.0.0.1:" + port.text());
};

TEST_F(Tls, CarriesEverything) {
  options.tls.ca_file = good;
  Shared cache(options);
  expect_working(cache, server);
  in_parallel(3, [&](int thread) {
    const std::string value(std::size_t{3} << 20, static_cast<char>('a' + thread));
    ASSERT_EQ(cache.put(std::to_string(thread), value), Status::done);
    EXPECT_TRUE(read(cache, std::to_string(thread)) == value);
  });
  server.kill();
  expect_outage(cache);
  server.start();
  expect_working(cache, server);
}

TEST_F(Tls, AnUntrustedCertificateIsRefusedByDefault) {
  Shared cache(options);
  expect_outage(cache);
  EXPECT_THAT(cache.health().last_error, HasSubstr("not trusted"));
  options.tls.verify = false;
  EXPECT_TRUE(Shared(options).health().connected);
}

TEST_F(Tls, RecoversWhenTheCertificateIsPutRight) {
  present(certify("forged", "IP:127.0.0.1"));
  options.tls.ca_file = good;
  Shared cache(options);
  expect_outage(cache);
  present(good);
  expect_working(cache, server);
}

TEST_F(Tls, TheHostNameMustMatch) {
  options.tls.ca_file = certify("named", "DNS:localhost");
  present(options.tls.ca_file);
  options.url = "rediss://:hunter2@127.0.0.1:" + port.text();
  EXPECT_THAT(Shared(options).health().last_error, HasSubstr("another host"));
  EXPECT_EQ(server.info("errorstat_ERR:count="), 0) << "the password must not have been sent";
  options.url = "rediss://localhost:" + port.text();
  EXPECT_TRUE(Shared(options).health().connected);
}

TEST_F(Tls, PresentsAClientCertificate) {
  server.run({"CONFIG", "SET", "tls-auth-clients", "yes"});
  options.tls.ca_file = good;
  EXPECT_FALSE(Shared(options).health().connected);
  options.tls.cert_file = good;
  EXPECT_TRUE(Shared(options).health().connected);
}

}  // namespace
}  // namespace rig
