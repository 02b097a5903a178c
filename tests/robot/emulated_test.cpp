// These need the kernel's vcan and vivid drivers. They are hidden, and scripts/emulated/devices.sh runs them.

#include <floret/devices.hpp>

#include <catch2/catch_test_macros.hpp>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>

#include <thread>

#include "robot/arm_link.hpp"
#include "robot/file_descriptor.hpp"
#include "robot/rows.hpp"

namespace floret::robot {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::is_fault;

/// One of vivid's own controls, by its name and that of its value.
v4l2_control vivid_control(const FileDescriptor& device, std::string_view name, std::string_view choice = {}) {
  v4l2_queryctrl query{.id = V4L2_CTRL_FLAG_NEXT_CTRL};
  while (ioctl(device.get(), VIDIOC_QUERYCTRL, &query) == 0 && reinterpret_cast<const char*>(query.name) != name)
    query.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
  REQUIRE(reinterpret_cast<const char*>(query.name) == name);
  v4l2_control control{query.id};
  for (int index = query.minimum; !choice.empty() && index <= query.maximum; ++index) {
    v4l2_querymenu item{query.id, static_cast<unsigned>(index)};
    if (ioctl(device.get(), VIDIOC_QUERYMENU, &item) == 0 && reinterpret_cast<const char*>(item.name) == choice)
      control.value = index;
  }
  return control;
}

void set_vivid(const char* path, std::string_view name, std::string_view choice = {}) {
  const FileDescriptor device(open(path, O_RDWR));
  v4l2_control control = vivid_control(device, name, choice);
  REQUIRE(ioctl(device.get(), VIDIOC_S_CTRL, &control) == 0);
}

/// Which of blue, green and red is strongest, away from vivid's caption.
int colour_of(const cv::Mat& image) {
  const auto& pixel = image.at<cv::Vec3b>(image.rows - 5, image.cols / 2);
  return static_cast<int>(std::ranges::max_element(pixel.val) - pixel.val);
}

}  // namespace

TEST_CASE("V4L2 gives a frame exposed after the call, from one device or two", "[.emulated]") {
  {
    const auto camera = open_camera("/dev/video0", {320, 360});
    CHECK_THROWS_WITH(open_camera("/dev/video0", {320, 360}), ContainsSubstring("in use"));
    for (const auto& [pattern, channel] : {std::pair{"100% Red", 2}, {"100% Blue", 0}, {"100% Green", 1}}) {
      std::this_thread::sleep_for(std::chrono::seconds(1));  // the queue fills with the earlier colour
      set_vivid("/dev/video0", "Test Pattern", pattern);
      const StereoPair pair = camera->capture().value();
      CHECK(pair.right.size() == cv::Size{320, 360});
      CHECK(colour_of(pair.right) == channel);
    }
  }
  set_vivid("/dev/video1", "Test Pattern", "100% Red");
  const auto camera =
      open_camera(CameraSources{"/dev/video0", "/dev/video1"}, {320, 180}, {.format = "yuyv", .gain = 100});
  const StereoPair pair = camera->capture().value();
  CHECK(colour_of(pair.left) == 1);
  CHECK(colour_of(pair.right) == 2);
}

TEST_CASE("V4L2 names what a camera cannot do, and a camera that fails", "[.emulated]") {
  CHECK_THROWS_WITH(open_camera("/dev/video0", {333, 200}), ContainsSubstring("has no 666x200 frames"));
  CHECK_THROWS_WITH(open_camera("/dev/video0", {320, 360}, {.format = "mjpeg"}),
                    ContainsSubstring("capture.format mjpeg"));
  CHECK_THROWS_WITH(open_camera("/dev/video0", {320, 360}, {.exposure_ms = 5}),
                    ContainsSubstring("cannot fix capture.exposure_ms"));
  CHECK_THROWS_WITH(open_camera("/dev/video0", {320, 360}, {.gain = 5000}), ContainsSubstring("outside the range"));
  CHECK_THROWS_WITH(open_camera("/dev/null", {320, 360}), ContainsSubstring("as a V4L2 camera"));

  const auto camera = open_camera("/dev/video0", {320, 360});
  {
    const FileDescriptor device(open("/dev/video0", O_RDWR));
    v4l2_control damage = vivid_control(device, "Inject V4L2_BUF_FLAG_ERROR");
    const std::jthread damaging([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); usleep(2000)) ioctl(device.get(), VIDIOC_S_CTRL, &damage);
    });
    CHECK_THROWS_MATCHES(camera->capture(), RigFault, is_fault(Fault::camera, "damaged frames in a row"));
  }
  CHECK(camera->capture());
  set_vivid("/dev/video0", "Inject Fatal Streaming Error");
  CHECK_THROWS_MATCHES(camera->capture(), RigFault, is_fault(Fault::camera, "has failed"));
}

TEST_CASE("SocketCAN carries a long cycle whole, and its acknowledgement", "[.emulated]") {
  Rig rig = Rig::load("msdp-net");
  rig.can.ack_timeout_s = 10;
  const auto bus = open_socket_can("vcan0");
  const auto arm_bus = open_socket_can("vcan0");
  std::vector<int> counters;
  std::jthread arm([&] {
    while (auto frame = arm_bus->receive(10)) {
      if (frame->id == 0x181) counters.push_back(frame->data[7]);
      if (frame->id != 0x183) continue;
      arm_bus->send({0x201});
      return arm_bus->send({0x185, frame->data});
    }
  });
  ArmLink link(rig, *bus);
  link.begin_cycle();
  link.send_cycle(std::vector<Flower>(100, {{.status = Status::ok, .arm_mm = {1, 2, 3}}}), false);
  arm.join();
  REQUIRE(counters.size() == 100);
  CHECK(std::ranges::is_sorted(counters));

  arm_bus->send({0x181});
  CHECK_THROWS_MATCHES(link.test(), RigFault, is_fault(Fault::bus_conflict, "0x181"));
}

TEST_CASE("SocketCAN reports a bus that is down or loses every frame", "[.emulated]") {
  CHECK_THROWS_MATCHES(open_socket_can("down0")->send({1}), RigFault, is_fault(Fault::bus, "Network is down"));
  CHECK_THROWS_MATCHES(open_socket_can("empty0")->send({1}), RigFault, is_fault(Fault::bus, "no node on empty0"));
  CHECK_THROWS_WITH(open_socket_can("lo"), ContainsSubstring("cannot open the CAN interface"));
}

}  // namespace floret::robot
