#include "robot/buses.hpp"

#include <floret/devices.hpp>

#include <fcntl.h>
#include <linux/can.h>
#include <linux/can/error.h>
#include <linux/can/raw.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "robot/can_frames.hpp"
#include "robot/fault.hpp"

namespace floret::robot {
namespace {

/// A frame takes 0.3 ms at 500 kbit/s, so this allows for a bus that is very busy.
constexpr double bus_patience_s = 0.5;
constexpr std::size_t most_kept_frames = 1000;

canid_t wire_id(std::uint32_t id) { return id | (CanFrame{id}.is_extended() ? CAN_EFF_FLAG : 0); }

class SocketBus : public Bus {
 public:
  SocketBus(FileDescriptor socket, std::string name) : socket_(std::move(socket)), name_(std::move(name)) {}

  /// The kernel accepts a frame for a bus that is off or empty. It echoes one only when another node has taken it.
  /// Waiting for each echo also keeps the frames in order, and a failed cycle's other frames from arriving late.
  void send(const CanFrame& frame) override {
    while (take_frame(0)) {
    }
    const Stopwatch waited;
    write_frame(frame, waited);
    while (!echoes_.empty()) {
      if (take_frame(bus_patience_s - waited.seconds()) && waited.seconds() < 2 * bus_patience_s) continue;
      withhold(Fault::bus, "no node on {} took a frame in {} s: is the arm powered, wired and at the same bit rate?",
               name_, bus_patience_s);
    }
  }

  void listen_for(const std::vector<std::uint32_t>& ids) override {
    ids_ = ids;
    std::vector<can_filter> filters;
    filters.reserve(ids.size());
    for (const std::uint32_t id : ids) filters.push_back({wire_id(id), CAN_EFF_MASK | CAN_EFF_FLAG | CAN_RTR_FLAG});
    // This only spares the socket's buffer; take_frame filters too.
    setsockopt(socket_.get(), SOL_CAN_RAW, CAN_RAW_FILTER, filters.data(), filters.size() * sizeof(can_filter));
    std::erase_if(received_, [&](const CanFrame& frame) { return !matters(frame.id); });
  }

  std::optional<CanFrame> receive(double timeout_s) override {
    const Stopwatch waited;
    while (received_.empty())
      if (!take_frame(timeout_s - waited.seconds())) return std::nullopt;
    const CanFrame frame = received_.front();
    received_.pop_front();
    return frame;
  }

 private:
  bool matters(std::uint32_t id) const { return ids_.empty() || std::ranges::count(ids_, id) != 0; }

  void write_frame(const CanFrame& frame, const Stopwatch& waited) {
    can_frame wire{};
    wire.can_id = wire_id(frame.id);
    wire.can_dlc = frame.data.size();
    std::ranges::copy(frame.data, wire.data);
    // Another program may have filled the interface's queue, and poll() does not tell when it has room.
    while (::send(socket_.get(), &wire, sizeof wire, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
      if (errno != ENOBUFS && errno != EAGAIN && errno != EINTR)
        withhold(Fault::bus, "cannot send on {}: {}", name_, errno_text());
      if (waited.seconds() > bus_patience_s)
        withhold(Fault::bus, "the CAN queue of {} stayed full for {} s: is the arm powered, and at the same bit rate?",
                 name_, bus_patience_s);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (echoes_.size() == most_kept_frames) echoes_.pop_front();
    echoes_.push_back(frame);
  }

  /// Reads one frame, if it comes in time, and files it as an echo or as another node's.
  bool take_frame(double timeout_s) {
    if (!socket_.becomes_readable(timeout_s)) return false;
    can_frame wire{};
    if (recv(socket_.get(), &wire, sizeof wire, MSG_DONTWAIT) != sizeof wire)
      withhold(Fault::bus, "cannot read {}: {}", name_, errno_text());
    if ((wire.can_id & CAN_ERR_FLAG) != 0) {
      if ((wire.can_id & CAN_ERR_BUSOFF) == 0) return true;
      withhold(Fault::bus, "{} has gone bus-off: check its wiring, termination and bit rate, and restart it", name_);
    }
    CanFrame frame{wire.can_id & CAN_EFF_MASK};
    std::ranges::copy(wire.data, frame.data.begin());
    // The frames before an echo that have had none were dropped.
    if (const auto echoed = std::ranges::find(echoes_, frame); echoed != echoes_.end())
      echoes_.erase(echoes_.begin(), echoed + 1);
    else if (wire.can_id == wire_id(frame.id) && matters(frame.id) && received_.size() < most_kept_frames)
      received_.push_back(frame);
    return true;
  }

  FileDescriptor socket_;
  std::string name_;
  std::vector<std::uint32_t> ids_;
  std::deque<CanFrame> echoes_;  ///< Those that are still to come.
  std::deque<CanFrame> received_;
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
      withhold(Fault::bus, "cannot write {}: {}", name_, errno_text());
  }

 private:
  std::string name_;
  FileDescriptor file_;
};

}  // namespace

std::unique_ptr<Bus> bus_on_socket(FileDescriptor socket, std::string name) {
  return std::make_unique<SocketBus>(std::move(socket), std::move(name));
}

}  // namespace floret::robot

namespace floret {

std::unique_ptr<Bus> open_socket_can(const std::string& interface) {
  sockaddr_can address{};
  address.can_family = AF_CAN;
  address.can_ifindex = static_cast<int>(if_nametoindex(interface.c_str()));
  if (address.can_ifindex == 0)
    reject("there is no CAN interface '{0}'; for a log file, write ./{0} or {0}.log", printable(interface));
  robot::FileDescriptor raw(socket(PF_CAN, SOCK_RAW | SOCK_CLOEXEC, CAN_RAW));
  const int echo = 1;
  const can_err_mask_t errors = CAN_ERR_BUSOFF;
  if (raw.get() < 0 || setsockopt(raw.get(), SOL_CAN_RAW, CAN_RAW_RECV_OWN_MSGS, &echo, sizeof echo) != 0 ||
      setsockopt(raw.get(), SOL_CAN_RAW, CAN_RAW_ERR_FILTER, &errors, sizeof errors) != 0 ||
      bind(raw.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    reject("cannot open the CAN interface {}: {}", interface, robot::errno_text());
  return robot::bus_on_socket(std::move(raw), interface);
}

std::unique_ptr<Bus> open_can_log(const std::filesystem::path& file) { return std::make_unique<robot::LogBus>(file); }

}  // namespace floret
