#include "robot/serial_port.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>

#include "core/error.hpp"
#include "core/log.hpp"
#include "formats/tokens.hpp"

namespace floret::robot {

SerialPort::SerialPort(const std::filesystem::path& path)
    : port_(open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  // The lock also holds against root. TIOCEXCL keeps others from so much as opening the port, which resets an Arduino.
  if (port_.get() < 0 ? errno == EBUSY : flock(port_.get(), LOCK_EX | LOCK_NB) != 0)
    reject("the serial port {} is in use by another program", path.string());
  termios mode{};
  if (port_.get() < 0 || tcgetattr(port_.get(), &mode) != 0)
    reject("cannot open the serial port {}: {}", path.string(), errno_text());
  cfmakeraw(&mode);
  cfsetspeed(&mode, B115200);
  mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(CSTOPB | CRTSCTS);
  if (tcsetattr(port_.get(), TCSAFLUSH, &mode) != 0 || ioctl(port_.get(), TIOCEXCL) != 0)
    reject("cannot set up {}: {}", path.string(), errno_text());
}

SerialPort::~SerialPort() { ioctl(port_.get(), TIOCNXCL); }

bool SerialPort::write(std::string_view bytes) const noexcept {
  return ::write(port_.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
}

std::optional<std::string> SerialPort::read_line(double timeout_s) {
  constexpr std::size_t longest_line = 1024;  // a wrong baud rate gives endless bytes without one ending
  const Stopwatch waited;
  while (received_.find('\n') == std::string::npos && received_.size() < longest_line) {
    if (is_disconnected_ || !port_.becomes_readable(timeout_s - waited.seconds())) return std::nullopt;
    std::array<char, 256> bytes;
    const ssize_t count = read(port_.get(), bytes.data(), bytes.size());
    if (count > 0) received_.append(bytes.data(), count);
    is_disconnected_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  }
  const std::size_t end = std::min(received_.find('\n'), received_.size() - 1);
  std::string line(formats::without_blanks(std::string_view(received_).substr(0, end + 1)));
  received_.erase(0, end + 1);
  return line;
}

}  // namespace floret::robot
