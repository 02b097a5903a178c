#pragma once

#include <string>

#include "core/files.hpp"

namespace floret::test {

/// A file of the checkout, such as "tests/golden/metrics.json".
fs::path source_file(const std::string& name);

/// A file of the reference folder (FLORET_SHARED, by default ../shared). Skips the test, saying so, if it is absent.
fs::path shared_file(const std::string& name);

/// A new folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  /// Writes a file below the folder, creating its parents.
  fs::path write(const fs::path& name, std::string_view bytes) const;

 private:
  fs::path path_;
};

}  // namespace floret::test
