#include "core/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/error.hpp"

namespace floret::inline core {

FileLock::FileLock(const fs::path& path)
    : descriptor_(open(path.c_str(), O_CLOEXEC | (fs::is_directory(path) ? O_RDONLY : O_RDWR | O_CREAT), 0666)) {
  if (descriptor_ < 0) reject("cannot open {}: {}", path.string(), std::generic_category().message(errno));
}

FileLock::~FileLock() { close(descriptor_); }

void FileLock::lock() { flock(descriptor_, LOCK_EX); }

bool FileLock::try_lock() { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void FileLock::unlock() { flock(descriptor_, LOCK_UN); }

}  // namespace floret::inline core
