#pragma once

#include "core/file_lock.hpp"

namespace floret::runtime {

/// A folder that a command fills as it goes. Until `finish`, it is marked with the request that began it, so that the
/// same request, and no other, may go on in it after an interruption.
class ResultsFolder {
 public:
  /// `request` is any text that tells requests apart. Throws InputError if the folder holds anything else, or lies in a
  /// data set's split, whose samples the results would become.
  ResultsFolder(const fs::path& folder, const std::string& request);

  void finish() const;

 private:
  fs::path mark_;
  FileLock lock_;
};

}  // namespace floret::runtime
