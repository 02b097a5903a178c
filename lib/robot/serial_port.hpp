#pragma once

#include <filesystem>
#include <optional>

#include "robot/file_descriptor.hpp"

namespace floret::robot {

/// Lines of text at 115200 baud, 8N1, on a port that no other program may use meanwhile.
class SerialPort {
 public:
  /// Throws InputError if it cannot be had.
  explicit SerialPort(const std::filesystem::path& path);
  SerialPort(const SerialPort&) = delete;
  SerialPort& operator=(const SerialPort&) = delete;
  ~SerialPort();

  /// Returns whether all of it was written. A signal handler may call it.
  bool write(std::string_view bytes) const noexcept;
  /// The next whole line without its ending, if it comes in time and the port is still there.
  std::optional<std::string> read_line(double timeout_s);
  bool is_disconnected() const { return is_disconnected_; }

 private:
  FileDescriptor port_;
  std::string received_;
  bool is_disconnected_ = false;
};

}  // namespace floret::robot
