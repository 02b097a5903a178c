#pragma once

#include <string>
#include <vector>

#include "core/file_lock.hpp"

namespace floret::dataset {

/// A hidden folder inside a command's output folder, which holds the results until they are whole. What a killed
/// command left there is cleared by the next one, and nothing else is ever removed.
class StagingFolder {
 public:
  /// Creates `folder` if need be. Throws InputError if it holds other files, or if a running command writes into it.
  /// `entries` are the names of all the files and folders that the command will write.
  StagingFolder(const fs::path& folder, std::vector<std::string> entries);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  /// Discards what was not published.
  ~StagingFolder();

  const fs::path& path() const { return path_; }

  /// Moves the entries into the output folder, in their order.
  void publish();

 private:
  void take_back_half_published();

  fs::path folder_;
  fs::path path_;
  std::vector<std::string> entries_;
  FileLock lock_;
};

}  // namespace floret::dataset
