#include <floret/devices.hpp>

#include <fcntl.h>
#include <linux/can.h>
#include <poll.h>
#include <sys/socket.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/videoio.hpp>

#include <mutex>
#include <thread>

#include "data/image.hpp"
#include "robot/can.hpp"
#include "support/files.hpp"

namespace floret {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A rail controller at the other end of a pseudo-terminal.
class FakeController {
 public:
  explicit FakeController(std::function<std::string(const std::string&)> answer)
      : master_(posix_openpt(O_RDWR | O_NOCTTY)), answer_(std::move(answer)) {
    REQUIRE(unlockpt(master_.get()) == 0);
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  fs::path port() const { return ptsname(master_.get()); }
  /// All but the greetings.
  std::vector<std::string> commands() {
    const std::scoped_lock lock(mutex_);
    return commands_;
  }

 private:
  void serve(const std::stop_token& stop) {
    std::string line;
    while (!stop.stop_requested()) {
      pollfd waiting{master_.get(), POLLIN, 0};
      char c = 0;
      if (poll(&waiting, 1, 5) <= 0 || read(master_.get(), &c, 1) != 1) continue;
      if (c != '\n') {
        line += c;
        continue;
      }
      const std::scoped_lock lock(mutex_);
      if (line != "PING") commands_.push_back(line);
      const std::string reply = answer_(std::exchange(line, ""));
      if (write(master_.get(), reply.data(), reply.size()) < 0) return;
    }
  }

  Descriptor master_;
  std::function<std::string(const std::string&)> answer_;
  std::mutex mutex_;
  std::vector<std::string> commands_;
  std::jthread thread_;
};

std::string obedient_answer(const std::string& line) {
  if (line == "PING") return "PONG\r\n";
  return line.starts_with("MOVE ") ? "# moving\r\nOK " + line.substr(5) + "\r\n" : "OK 0\r\n";
}

}  // namespace

TEST_CASE("the serial rail homes first and never leaves its travel") {
  FakeController controller([deaf = true](const std::string& line) mutable {
    return std::exchange(deaf, false) ? "booting\r\n" : obedient_answer(line);
  });
  const auto rail = open_serial_rail(controller.port(), {.travel_mm = 1000});
  CHECK_THROWS_WITH(rail->move_to(10), ContainsSubstring("home it first"));
  rail->home();
  rail->move_to(50000);
  CHECK_THROWS_WITH(rail->move_to(50001), ContainsSubstring("outside the rail's travel"));
  CHECK_THROWS_WITH(rail->move_to(-1), ContainsSubstring("outside the rail's travel"));
  CHECK(controller.commands() == std::vector<std::string>{"HOME", "MOVE 50000"});
  CHECK(RailGeometry{.travel_mm = 100.019}.pulses(100.019) == 5000);
}

TEST_CASE("a rail that is silent, stops short or reports a fault is an error") {
  const FakeController mute([](const std::string&) { return ""; });
  CHECK_THROWS_WITH(open_serial_rail(mute.port(), {.timeout_s = 0.05}), ContainsSubstring("no answer to PING"));
  for (const auto& [reply, message] :
       std::vector<std::pair<std::string, std::string>>{{"", "no answer to 'MOVE 500'"},
                                                        {"OK 499\n", "answered 'OK 499'"},
                                                        {"ERR limit switch\n", "ERR limit switch"}}) {
    const FakeController faulty(
        [text = reply](const std::string& line) { return line == "MOVE 500" ? text : obedient_answer(line); });
    const auto rail = open_serial_rail(faulty.port(), {.travel_mm = 1000, .timeout_s = 1.5});
    rail->home();
    CHECK_THROWS_WITH(rail->move_to(500), ContainsSubstring(message));
    CHECK_THROWS_WITH(rail->move_to(10), ContainsSubstring("home it first"));
  }
}

TEST_CASE("a target is encoded as documented, or refused") {
  const CanFrame frame = encode_target(0x181, {123.4, -90, 500}, 1, 7);
  CHECK(candump_line(frame, 1700000000123456) == "(1700000000.123456) can0 181#D2047CFC88130107");
  CHECK(candump_line(encode_target(0x800, {3276.7, -3276.7, 0.04}, -1, 255), 1) ==
        "(0.000001) can0 00000800#FF7F01800000FFFF");
  CHECK_THROWS_WITH(encode_target(1, {3276.8, 0, 0}, 0, 0), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(encode_target(1, {0, 0, Target::unknown}, 0, 0), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(encode_target(1, {}, 255, 0), ContainsSubstring("does not fit"));

  const test::TemporaryFolder folder;
  open_can_log(folder.write("can.log", "earlier\n"))->send(frame);
  CHECK_THAT(read_file(folder / "can.log"),
             Catch::Matchers::Matches("earlier\n\\(\\d+\\.\\d{6}\\) can0 181#D2047CFC88130107\n"));
}

TEST_CASE("the socket bus writes kernel frames and reports a full queue") {
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()) == 0);
  const Descriptor arm(ends[1]);
  const auto bus = bus_on_socket(Descriptor(ends[0]), "test0");
  const CanFrame frame = encode_target(0x12345, {1, 2, 3}, 1, 9);
  bus->send(frame);
  can_frame wire{};
  REQUIRE(read(arm.get(), &wire, sizeof wire) == sizeof wire);
  CHECK(wire.can_id == (0x12345 | CAN_EFF_FLAG));
  CHECK(std::vector<int>(wire.data, wire.data + wire.can_dlc) == std::vector{10, 0, 20, 0, 30, 0, 1, 9});
  const auto flood = [&] {
    for (int i = 0; i < 1000000; ++i) bus->send(frame);
  };
  CHECK_THROWS_WITH(flood(), ContainsSubstring("the CAN queue of test0 stayed full"));
}

TEST_CASE("a folder and a video give their eyes in order") {
  const test::TemporaryFolder folder;
  fs::create_directory(folder / "frames");
  cv::VideoWriter video(folder / "row.avi", cv::CAP_OPENCV_MJPEG, cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 5,
                        {128, 48});
  for (const int number : {8, 9, 10}) {
    cv::Mat frame(48, 128, CV_8UC3, cv::Scalar::all(20 * number));
    frame.colRange(64, 128) = cv::Scalar::all(30);
    write_image(folder / "frames" / (std::to_string(number) + ".png"), frame);
    video.write(frame);
  }
  video.release();
  for (const char* source : {"frames", "row.avi"}) {
    const auto camera = open_camera(folder / source, {64, 48});
    for (const int number : {8, 9, 10}) {
      const StereoPair pair = camera->capture().value();
      CHECK(std::abs(cv::mean(pair.left)[1] - 20 * number) < 5);
      CHECK(std::abs(cv::mean(pair.right)[1] - 30) < 5);
    }
    CHECK_FALSE(camera->capture());
    CHECK_THROWS_WITH(open_camera(folder / source, {128, 48})->capture(), ContainsSubstring("two 128x48 images"));
  }
}

}  // namespace floret
