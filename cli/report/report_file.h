#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly::cli {

// Where a report goes. It replaces only an earlier report, and only with a complete new one.
class ReportFile {
 public:
  // Throws at once, rather than after a long run, if the report could not or must not be written there.
  ReportFile(const std::string& path, const std::vector<std::string>& inputs);

  void save(std::string_view page) const;

 private:
  void check_replaceable() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string name_;
  std::filesystem::path path_;
};

}  // namespace mayfly::cli
