#pragma once

#include <floret/scan.hpp>

#include <string>

// The frames of configs/floret.dbc. encode_target is public.

namespace floret::robot {

/// Each frame's identifier, less the rig's can_id.
enum class FrameKind : std::uint32_t { target, cycle_start, cycle_end, heartbeat, acknowledgement };

inline std::uint32_t frame_id(int can_id, FrameKind kind) { return can_id + static_cast<std::uint32_t>(kind); }

enum class ScanState : std::uint8_t { idle, scanning, fault };

struct Health {
  ScanState state = ScanState::idle;
  Fault fault = Fault::none;  ///< That of the last cycle.
  std::uint16_t cycle = 0;
  std::uint8_t stop = 0;
  bool has_notes = false;  ///< Of the last cycle that was sent.
};

CanFrame encode_cycle_start(int can_id, std::uint16_t cycle, const std::vector<CanFrame>& targets);
CanFrame encode_cycle_end(int can_id, std::uint16_t cycle, const std::vector<CanFrame>& targets);
CanFrame encode_heartbeat(int can_id, const Health& health, std::uint8_t counter);

/// Such as "(1700000000.123456) can0 181#D2047CFC88130107".
std::string candump_line(const CanFrame& frame, std::int64_t microseconds);

}  // namespace floret::robot
