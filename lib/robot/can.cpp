#include "robot/can.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <linux/can.h>
#include <net/if.h>
#include <sys/socket.h>

#include <floret/devices.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace floret {
namespace {

class SocketBus : public Bus {
 public:
  SocketBus(Descriptor socket, std::string name) : socket_(std::move(socket)), name_(std::move(name)) {}

  void send(const CanFrame& frame) override {
    can_frame wire{};
    wire.can_id = frame.id | (frame.is_extended() ? CAN_EFF_FLAG : 0);
    wire.can_dlc = frame.data.size();
    std::ranges::copy(frame.data, wire.data);
    // The default queue holds ten frames, fewer than a cycle sends, and poll() does not tell when it has room.
    constexpr double patience_s = 0.5;
    const Stopwatch waited;
    while (::send(socket_.get(), &wire, sizeof wire, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
      if (errno != ENOBUFS && errno != EAGAIN && errno != EINTR)
        throw std::runtime_error(fmt::format("cannot send on {}: {}", name_, errno_text()));
      if (waited.seconds() > patience_s)
        throw std::runtime_error(
            fmt::format("the CAN queue of {} stayed full for {} s (is the arm powered, and at the same bit rate?)",
                        name_, patience_s));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  Descriptor socket_;
  std::string name_;
};

class LogBus : public Bus {
 public:
  explicit LogBus(const std::filesystem::path& file)
      : name_(file.string()), file_(open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
    if (file_.get() < 0) reject("cannot write {}: {}", name_, errno_text());
  }

  void send(const CanFrame& frame) override {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const std::string line = candump_line(frame, now / std::chrono::microseconds(1)) + '\n';
    if (write(file_.get(), line.data(), line.size()) != std::ssize(line))
      throw std::runtime_error(fmt::format("cannot write {}: {}", name_, errno_text()));
  }

 private:
  std::string name_;
  Descriptor file_;
};

}  // namespace

cv::Vec3d rounded_for_bus(const cv::Vec3d& arm_mm) {
  const auto rounded = [&](int axis) { return std::round(arm_mm[axis] * 10) / 10; };
  return {rounded(0), rounded(1), rounded(2)};
}

CanFrame encode_target(int can_id, const cv::Vec3d& arm_mm, int class_id, std::uint8_t counter) {
  if (can_id < 0 || can_id > static_cast<int>(CAN_EFF_MASK)) reject("{} is not a CAN identifier", can_id);
  if (class_id > 254) reject("class {} does not fit a CAN frame, which holds 0 to 254", class_id);
  CanFrame frame{static_cast<std::uint32_t>(can_id)};
  const cv::Vec3d rounded_mm = rounded_for_bus(arm_mm);
  for (const int axis : {0, 1, 2}) {
    if (!(std::abs(rounded_mm[axis]) <= 3276.7))
      reject("{} mm does not fit a CAN frame, which holds ±3276.7 mm", rounded_mm[axis]);
    const auto bits = static_cast<std::uint16_t>(std::lround(rounded_mm[axis] * 10));
    frame.data.at(2 * axis) = bits & 0xFFU;
    frame.data.at(2 * axis + 1) = bits >> 8U;
  }
  frame.data[6] = class_id < 0 ? 255 : class_id;
  frame.data[7] = counter;
  return frame;
}

std::string candump_line(const CanFrame& frame, std::int64_t microseconds) {
  return fmt::format("({}.{:06}) can0 {:0{}X}#{:02X}", microseconds / 1000000, microseconds % 1000000, frame.id,
                     frame.is_extended() ? 8 : 3, fmt::join(frame.data, ""));
}

std::unique_ptr<Bus> bus_on_socket(Descriptor socket, std::string name) {
  return std::make_unique<SocketBus>(std::move(socket), std::move(name));
}

std::unique_ptr<Bus> open_socket_can(const std::string& interface) {
  sockaddr_can address{};
  address.can_family = AF_CAN;
  address.can_ifindex = static_cast<int>(if_nametoindex(interface.c_str()));
  if (address.can_ifindex == 0)
    reject("there is no CAN interface '{0}'; for a log file, write ./{0} or {0}.log", printable(interface));
  Descriptor raw(socket(PF_CAN, SOCK_RAW | SOCK_CLOEXEC, CAN_RAW));
  if (raw.get() < 0 || bind(raw.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    reject("cannot open the CAN interface {}: {}", interface, errno_text());
  return bus_on_socket(std::move(raw), interface);
}

std::unique_ptr<Bus> open_can_log(const std::filesystem::path& file) { return std::make_unique<LogBus>(file); }

}  // namespace floret
