#include <linux/can.h>

#include <floret/devices.hpp>

#include <catch2/catch_test_macros.hpp>
#include <linux/can/error.h>
#include <sys/socket.h>

#include "robot/arm_link.hpp"
#include "robot/buses.hpp"
#include "robot/rows.hpp"
#include "support/files.hpp"

namespace floret::robot {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::is_fault;

/// The kernel and an arm, at the far end of a local socket.
class FakeNetwork {
 public:
  /// `reply` gives the frames that come back for each one sent; a sound bus gives its echo.
  explicit FakeNetwork(const std::function<std::vector<can_frame>(const can_frame&)>& reply) {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
    bus = bus_on_socket(FileDescriptor(ends[0]), "test0");
    far_end_.emplace(ends[1]);
    thread_ = std::jthread([this, reply](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        can_frame wire{};
        if (!far_end_->becomes_readable(0.005) || read(far_end_->get(), &wire, sizeof wire) != sizeof wire) continue;
        if (wire.can_id != heartbeat_id) lines_.push_back(text_of(wire));
        for (const can_frame& answer : reply(wire)) inject(answer);
      }
    });
  }

  void inject(const can_frame& wire) const { ::send(far_end_->get(), &wire, sizeof wire, MSG_NOSIGNAL); }

  /// Ends the network. Returns what was sent but the heartbeats.
  std::vector<std::string> finish() {
    thread_ = {};
    return lines_;
  }

  std::unique_ptr<Bus> bus;

 private:
  static constexpr canid_t heartbeat_id = 0x184;

  static std::string text_of(const can_frame& wire) {
    std::string text = fmt::format("{:X}#", wire.can_id);
    for (int i = 0; i < wire.can_dlc; ++i) text += fmt::format("{:02X}", wire.data[i]);
    return text;
  }

  std::optional<FileDescriptor> far_end_;
  std::vector<std::string> lines_;
  std::jthread thread_;
};

std::vector<can_frame> echo_of(const can_frame& wire) { return {wire}; }

std::vector<Flower> two_flowers_and_a_bud() {
  const auto flower = [](const cv::Vec3d& arm_mm, int class_id, Status status) {
    return Flower{{.detection = {.class_id = class_id}, .status = status, .arm_mm = arm_mm}};
  };
  return {flower({123.4, -90, 500}, 1, Status::ok), flower({}, 0, Status::other_class),
          flower({1, 2, 3}, 2, Status::ok)};
}

void send_one_cycle(const Rig& rig, Bus& bus) {
  ArmLink link(rig, bus);
  link.begin_cycle();
  link.send_cycle(two_flowers_and_a_bud(), false);
}

}  // namespace

TEST_CASE("a target is encoded as documented, or refused") {
  const CanFrame frame = encode_target(0x181, {123.4, -90, 500}, 1, 7);
  CHECK(candump_line(frame, 1700000000123456) == "(1700000000.123456) can0 181#D2047CFC88130107");
  CHECK(candump_line(encode_target(0x800, {3276.7, -3276.7, 0.04}, -1, 255), 1) ==
        "(0.000001) can0 00000800#FF7F01800000FFFF");
  CHECK_THROWS_WITH(encode_target(1, {3276.8, 0, 0}, 0, 0), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(encode_target(1, {0, 0, Target::unknown}, 0, 0), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(encode_target(1, {}, 255, 0), ContainsSubstring("does not fit"));

  const TemporaryFolder folder;
  open_can_log(folder.write("can.log", "earlier\n"))->send(frame);
  CHECK_THAT(read_file(folder / "can.log"),
             Catch::Matchers::Matches("earlier\n\\(\\d+\\.\\d{6}\\) can0 181#D2047CFC88130107\n"));
}

TEST_CASE("a cycle lies between a start and an end, but a rig file of version 1 sends targets alone") {
  FakeNetwork network(echo_of);
  send_one_cycle(Rig::load("msdp-net"), *network.bus);
  // The checksum is zlib.crc32 of the two targets.
  CHECK(network.finish() == std::vector<std::string>{"182#0000020000000000", "181#D2047CFC88130100",
                                                     "181#0A0014001E000201", "183#00000200D2121077"});
  FakeNetwork old_network(echo_of);
  Rig old = Rig::load(test::source_file("tests/formats/rig-1/rig.json"));
  old.can_id = 0x12345;
  send_one_cycle(old, *old_network.bus);
  CHECK(old_network.finish() == std::vector<std::string>{"80012345#D2047CFC88130100", "80012345#0A0014001E000201"});
}

TEST_CASE("a bus that is off, has no listener or brings no acknowledgement is a fault") {
  Rig rig = Rig::load("msdp-net");
  FakeNetwork empty([](const can_frame&) { return std::vector<can_frame>{}; });
  CHECK_THROWS_MATCHES(send_one_cycle(rig, *empty.bus), RigFault,
                       is_fault(Fault::bus, "no node on test0 took a frame"));
  CHECK(empty.finish().size() == 1);

  FakeNetwork failing([](const can_frame& wire) {
    return std::vector{wire.can_id == 0x181 && wire.data[7] == 1 ? can_frame{CAN_ERR_FLAG | CAN_ERR_BUSOFF} : wire};
  });
  CHECK_THROWS_MATCHES(send_one_cycle(rig, *failing.bus), RigFault,
                       is_fault(Fault::bus, "restart it; 1 of this cycle's 2 targets were sent"));

  rig.can.ack_timeout_s = 1;
  for (const bool has_all : {true, false}) {
    FakeNetwork arm([&](const can_frame& wire) {
      can_frame answer = wire;
      answer.can_id = 0x185;
      answer.data[2] -= has_all ? 0 : 1;
      return wire.can_id == 0x183 ? std::vector{wire, answer} : echo_of(wire);
    });
    if (has_all)
      CHECK_NOTHROW(send_one_cycle(rig, *arm.bus));
    else
      CHECK_THROWS_MATCHES(send_one_cycle(rig, *arm.bus), RigFault, is_fault(Fault::bus, "did not acknowledge"));
  }
}

TEST_CASE("nothing is sent once another node uses one of the identifiers") {
  const Rig rig = Rig::load("msdp-net");
  for (const canid_t id : {0x181U, 0x183U}) {
    FakeNetwork network(echo_of);
    network.inject({.can_id = id, .len = 2});
    CHECK_THROWS_MATCHES(send_one_cycle(rig, *network.bus), RigFault,
                         is_fault(Fault::bus_conflict, fmt::format("0x{:X}", id)));
    CHECK(network.finish().empty());
  }
  FakeNetwork network(echo_of);
  for (const canid_t id : {0x186U, 0x181U | CAN_EFF_FLAG, 0x181U | CAN_RTR_FLAG}) network.inject({id});
  CHECK_NOTHROW(send_one_cycle(rig, *network.bus));
}

TEST_CASE("heartbeats go on between cycles, and carry a fault at once") {
  struct WatchedBus : Bus {
    std::mutex mutex;
    std::condition_variable arrived;
    std::vector<CanFrame> frames;
    void send(const CanFrame& frame) override {
      const std::scoped_lock lock(mutex);
      frames.push_back(frame);
      arrived.notify_one();
    }
  } bus;
  const Rig rig = Rig::load("msdp-net");
  ArmLink link(rig, bus);
  link.begin_cycle();
  link.begin_cycle();
  link.reach_stop(3);
  link.end_cycle(Fault::frozen);
  std::unique_lock lock(bus.mutex);
  const std::size_t at_once = bus.frames.size();
  REQUIRE(at_once > 0);
  bus.arrived.wait(lock, [&] { return bus.frames.size() > at_once; });
  for (const std::size_t beat : {at_once - 1, at_once})
    CHECK(bus.frames[beat] == CanFrame{0x184, {1, 0, 2, 5, 3, 0, 0, static_cast<std::uint8_t>(beat)}});
}

TEST_CASE("the DBC file names every fault by its number") {
  const std::string dbc = read_text(test::source_file("configs/floret.dbc"));
  for (int number = 0; number <= static_cast<int>(Fault::bus_conflict); ++number)
    CHECK_THAT(dbc, ContainsSubstring(fmt::format(" {} \"{}\"", number, to_string(static_cast<Fault>(number)))));
}

}  // namespace floret::robot
