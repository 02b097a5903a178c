#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <string>
#include <system_error>
#include <utility>

#include "core/log.hpp"

namespace floret::robot {

/// Owns a file descriptor, or −1.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

  /// Waits until a read would not block, which includes a read that fails.
  bool becomes_readable(double timeout_s) const {
    const Stopwatch waited;
    pollfd waiting{number_, POLLIN, 0};
    int ready = 0;
    do {
      ready = poll(&waiting, 1, static_cast<int>(std::ceil(1000 * std::max(0.0, timeout_s - waited.seconds()))));
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
  }

 private:
  int number_;
};

inline std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace floret::robot
