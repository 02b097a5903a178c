#include "robot/can_frames.hpp"

#include <fmt/ranges.h>
#include <linux/can.h>

#include "core/error.hpp"
#include "stereo/rig_file.hpp"

namespace floret::robot {
namespace {

/// A coordinate is sent as a signed 16-bit count of tenths.
constexpr double farthest_mm = 3276.7;

/// Little-endian.
void put_bytes(CanFrame& frame, int first, int count, std::uint32_t value) {
  for (int i = 0; i < count; ++i) frame.data.at(first + i) = value >> (8U * i) & 0xFFU;
}

/// The CRC-32 of Ethernet and zlib, over the frames' data in order.
std::uint32_t checksum_of(const std::vector<CanFrame>& frames) {
  constexpr std::uint32_t polynomial = 0xEDB88320;
  std::uint32_t remainder = ~0U;
  for (const CanFrame& frame : frames) {
    for (const std::uint8_t byte : frame.data) {
      remainder ^= byte;
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1U ^ ((remainder & 1U) != 0 ? polynomial : 0);
    }
  }
  return ~remainder;
}

CanFrame cycle_frame(std::uint32_t id, std::uint16_t cycle, std::size_t targets) {
  if (targets > 0xFFFF) reject("{} targets do not fit one cycle, which holds 65535", targets);
  CanFrame frame{id};
  put_bytes(frame, 0, 2, cycle);
  put_bytes(frame, 2, 2, targets);
  return frame;
}

}  // namespace

CanFrame encode_cycle_start(int can_id, std::uint16_t cycle, const std::vector<CanFrame>& targets) {
  return cycle_frame(frame_id(can_id, FrameKind::cycle_start), cycle, targets.size());
}

CanFrame encode_cycle_end(int can_id, std::uint16_t cycle, const std::vector<CanFrame>& targets) {
  CanFrame frame = cycle_frame(frame_id(can_id, FrameKind::cycle_end), cycle, targets.size());
  put_bytes(frame, 4, 4, checksum_of(targets));
  return frame;
}

CanFrame encode_heartbeat(int can_id, const Health& health, std::uint8_t counter) {
  CanFrame frame{frame_id(can_id, FrameKind::heartbeat)};
  put_bytes(frame, 0, 2, health.cycle);
  frame.data[2] = static_cast<std::uint8_t>(health.state);
  frame.data[3] = static_cast<std::uint8_t>(health.fault);
  frame.data[4] = health.stop;
  frame.data[5] = health.has_notes ? 1 : 0;
  frame.data[7] = counter;
  return frame;
}

std::string candump_line(const CanFrame& frame, std::int64_t microseconds) {
  return fmt::format("({}.{:06}) can0 {:0{}X}#{:02X}", microseconds / 1000000, microseconds % 1000000, frame.id,
                     frame.is_extended() ? 8 : 3, fmt::join(frame.data, ""));
}

}  // namespace floret::robot

namespace floret {

cv::Vec3d rounded_for_bus(const cv::Vec3d& arm_mm) {
  const auto rounded = [&](int axis) { return std::round(arm_mm[axis] * 10) / 10; };
  return {rounded(0), rounded(1), rounded(2)};
}

CanFrame encode_target(int can_id, const cv::Vec3d& arm_mm, int class_id, std::uint8_t counter) {
  if (can_id < 0 || can_id > static_cast<int>(CAN_EFF_MASK)) reject("{} is not a CAN identifier", can_id);
  if (class_id > stereo::highest_class_id) reject("class {} does not fit a CAN frame, which holds 0 to 254", class_id);
  CanFrame frame{static_cast<std::uint32_t>(can_id)};
  const cv::Vec3d rounded_mm = rounded_for_bus(arm_mm);
  for (const int axis : {0, 1, 2}) {
    if (!(std::abs(rounded_mm[axis]) <= robot::farthest_mm))
      reject("{} mm does not fit a CAN frame, which holds ±3276.7 mm", rounded_mm[axis]);
    robot::put_bytes(frame, 2 * axis, 2, static_cast<std::uint16_t>(std::lround(rounded_mm[axis] * 10)));
  }
  frame.data[6] = class_id < 0 ? 255 : class_id;
  frame.data[7] = counter;
  return frame;
}

}  // namespace floret
