#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct archive;

namespace mayfly::trace {

// Where a trace is.
struct Source {
  std::string path;               // "-" is standard input
  std::span<const char> bytes{};  // read in place of the file, if not null

  [[nodiscard]] std::string name() const { return path == "-" ? "standard input" : path; }
};

// A source's bytes, with gzip, zstd, xz or bzip2 undone. Throws Error.
class ByteSource {
 public:
  explicit ByteSource(const Source& source);

  // Returns how much it filled: zero only at the end.
  std::size_t read(std::span<char> buffer);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Counted before decompression.
  [[nodiscard]] std::uint64_t bytes_consumed() const;

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_empty_ = false;
};

}  // namespace mayfly::trace
