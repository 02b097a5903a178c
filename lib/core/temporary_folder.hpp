#pragma once

#include "core/files.hpp"

namespace floret::inline core {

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

}  // namespace floret::inline core
