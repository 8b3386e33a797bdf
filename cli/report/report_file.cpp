#include "report/report_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>
#include <system_error>

#include "report/page.h"

namespace mayfly::cli {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

// Closes `file`.
std::error_code write_all(std::FILE* file, std::string_view text, bool to_disk) {
  const bool is_written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                          std::fflush(file) == 0 && (!to_disk || fsync(fileno(file)) == 0);
  const std::error_code error = is_written ? std::error_code() : last_error();
  return std::fclose(file) == 0 || error ? error : last_error();
}

}  // namespace

ReportFile::ReportFile(const std::string& path, const std::vector<std::string>& inputs)
    : name_(path), path_(path) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (input == path || fs::equivalent(input, path, error)) refuse("that is one of the logs");
  }
  if (fs::is_other(path_, error)) return;  // a pipe or device, which holds nothing to lose
  path_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) refuse(error.message());
  check_replaceable();
  if (access(path_.parent_path().c_str(), W_OK) != 0) refuse(last_error().message());
}

void ReportFile::check_replaceable() const {
  if (!fs::exists(fs::symlink_status(path_))) return;
  if (fs::is_directory(path_)) refuse("that is a folder");
  if (access(path_.c_str(), R_OK | W_OK) != 0) refuse(last_error().message());
  std::string start(kPageStart.size(), '\0');
  std::ifstream(path_, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  if (start != kPageStart && !fs::is_empty(path_)) {
    refuse("the file exists and is not an earlier report; remove it or choose another name");
  }
}

void ReportFile::save(std::string_view page) const {
  if (fs::is_other(path_)) {
    std::FILE* const stream = std::fopen(path_.c_str(), "w");
    if (const auto error = stream != nullptr ? write_all(stream, page, false) : last_error())
      refuse(error.message());
    return;
  }
  check_replaceable();
  const fs::path draft = path_.parent_path() / fmt::format(".mayfly-{:08x}.tmp", std::random_device()());
  std::FILE* const file = std::fopen(draft.c_str(), "wx");
  if (file == nullptr) refuse(last_error().message());
  std::error_code ignored;
  if (const fs::file_status old = fs::status(path_, ignored); fs::exists(old)) {
    fs::permissions(draft, old.permissions(), ignored);
  }
  std::error_code error = write_all(file, page, true);
  if (!error) fs::rename(draft, path_, error);
  if (!error) return;
  fs::remove(draft, ignored);
  refuse(error.message());
}

void ReportFile::refuse(std::string_view cause) const {
  throw std::runtime_error(fmt::format("cannot write the report to {}: {}", name_, cause));
}

}  // namespace mayfly::cli
