#include "trace/byte_source.h"

#include <archive.h>
#include <fmt/core.h>

#include <filesystem>
#include <system_error>

#include "trace/error.h"

namespace mayfly::trace {

ByteSource::ByteSource(const Source& source)
    : name_(source.name()), archive_(archive_read_new(), archive_read_free) {
  constexpr std::size_t kBlockBytes = 128 * 1024;
  archive* const reader = archive_.get();
  if (reader == nullptr) throw std::bad_alloc();
  archive_read_support_filter_gzip(reader);
  archive_read_support_filter_zstd(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_format_empty(reader);
  archive_read_support_format_raw(reader);

  int status = ARCHIVE_OK;
  if (source.bytes.data() != nullptr) {
    status = archive_read_open_memory(reader, source.bytes.data(), source.bytes.size());
  } else if (source.path == "-") {
    status = archive_read_open_filename(reader, nullptr, kBlockBytes);
  } else {
    std::error_code error;
    if (std::filesystem::is_directory(source.path, error)) error = make_error_code(std::errc::is_a_directory);
    if (error) throw Error(fmt::format("{}: {}", name_, error.message()));
    status = archive_read_open_filename(reader, source.path.c_str(), kBlockBytes);
  }
  if (status != ARCHIVE_OK) fail();

  archive_entry* entry = nullptr;
  status = archive_read_next_header(reader, &entry);
  is_empty_ = status == ARCHIVE_EOF;
  if (status < ARCHIVE_WARN) fail();
}

std::size_t ByteSource::read(std::span<char> buffer) {
  if (is_empty_) return 0;
  const la_ssize_t filled = archive_read_data(archive_.get(), buffer.data(), buffer.size());
  if (filled < 0) fail();
  return static_cast<std::size_t>(filled);
}

std::uint64_t ByteSource::bytes_consumed() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), -1));
}

void ByteSource::fail() const {
  const char* const cause = archive_error_string(archive_.get());
  throw Error(
      fmt::format("{}: cannot be read: {}", name_, cause != nullptr ? cause : "damaged or cut short"));
}

}  // namespace mayfly::trace
