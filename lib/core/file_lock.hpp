#pragma once

#include "core/files.hpp"

namespace floret::inline core {

/// A lock among processes and threads, which ends with its holder, however that ends. It works with std::unique_lock.
/// A file's lock also holds across the clients of an NFS share; a folder's does not.
class FileLock {
 public:
  /// `path` is a folder, or a file that is created if need be.
  explicit FileLock(const fs::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  void lock();
  /// False only if another holds it: a file system without locks refuses nobody.
  bool try_lock();
  void unlock();

 private:
  int descriptor_;
};

}  // namespace floret::inline core
