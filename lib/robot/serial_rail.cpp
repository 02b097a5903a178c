#include <fcntl.h>
#include <poll.h>
#include <termios.h>

#include <floret/devices.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "data/tokens.hpp"
#include "robot/descriptor.hpp"

namespace floret {
namespace {

class SerialRail : public Rail {
 public:
  SerialRail(const std::filesystem::path& port, RailGeometry geometry)
      : name_(port.string()),
        geometry_(std::move(geometry)),
        port_(open(port.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    termios mode{};
    if (port_.get() < 0 || tcgetattr(port_.get(), &mode) != 0)
      reject("cannot open the serial port {}: {}", name_, errno_text());
    cfmakeraw(&mode);
    cfsetspeed(&mode, B115200);
    mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(CSTOPB | CRTSCTS);
    if (tcsetattr(port_.get(), TCSAFLUSH, &mode) != 0) reject("cannot set up {}: {}", name_, errno_text());
    greet();
  }

  void home() override {
    command("HOME", 0);
    homed_ = true;
  }

  void move_to(long pulses) override {
    geometry_.position_mm(pulses);
    if (!homed_) fail("its position is unknown; home it first");
    command(fmt::format("MOVE {}", pulses), pulses);
  }

 private:
  /// After a failure the count of pulses cannot be trusted, so nothing but homing may move the carriage.
  [[noreturn]] void fail(const std::string& cause) {
    homed_ = false;
    throw std::runtime_error(fmt::format("the rail on {}: {}", name_, printable(cause)));
  }

  /// An Arduino restarts when its port opens, and is deaf for about two seconds.
  void greet() {
    const double patience_s = std::min(4.0, geometry_.timeout_s);
    for (const Stopwatch waited; waited.seconds() < patience_s;) {
      write_line("PING");
      const Stopwatch since_ping;
      while (const auto line = read_line(since_ping, patience_s / 8))
        if (line->ends_with("PONG")) return;
    }
    fail(fmt::format("no answer to PING in {} s", patience_s));
  }

  void command(const std::string& text, long expected_pulses) {
    tcflush(port_.get(), TCIFLUSH);  // a late answer to an earlier command must not pass for this one's
    received_.clear();
    write_line(text);
    const Stopwatch waited;
    while (const auto line = read_line(waited, geometry_.timeout_s)) {
      if (*line == fmt::format("OK {}", expected_pulses)) return;
      if (line->starts_with("OK") || line->starts_with("ERR")) fail(fmt::format("'{}' was answered '{}'", text, *line));
    }
    write_line("STOP");
    fail(fmt::format("no answer to '{}' in {} s", text, geometry_.timeout_s));
  }

  void write_line(const std::string& text) {
    const std::string line = text + '\n';
    if (write(port_.get(), line.data(), line.size()) != std::ssize(line)) fail("cannot write: " + errno_text());
  }

  std::optional<std::string> read_line(const Stopwatch& clock, double deadline_s) {
    while (received_.find('\n') == std::string::npos) {
      const double left_s = deadline_s - clock.seconds();
      if (left_s <= 0) return std::nullopt;
      pollfd waiting{port_.get(), POLLIN, 0};
      if (poll(&waiting, 1, static_cast<int>(left_s * 1000) + 1) <= 0) continue;
      std::array<char, 256> bytes;
      const ssize_t count = read(port_.get(), bytes.data(), bytes.size());
      if (count > 0)
        received_.append(bytes.data(), count);
      else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        fail("the port was disconnected");
    }
    const std::size_t end = received_.find('\n');
    std::string line(without_blanks(received_.substr(0, end)));
    received_.erase(0, end + 1);
    return line;
  }

  std::string name_, received_;
  RailGeometry geometry_;
  Descriptor port_;
  bool homed_ = false;
};

}  // namespace

std::unique_ptr<Rail> open_serial_rail(const std::filesystem::path& port, const RailGeometry& geometry) {
  return std::make_unique<SerialRail>(port, geometry);
}

}  // namespace floret
