#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace floret {

/// Why a cycle was withheld. The heartbeat carries these numbers, so they never change.
enum class Fault {
  none = 0,
  other = 1,  ///< An exception that is no RigFault, such as a detector's.
  cancelled = 2,
  camera = 3,       ///< It gives no sound frame.
  exposure = 4,     ///< An eye is dark, blank or washed out.
  frozen = 5,       ///< An eye repeats its last frame.
  calibration = 6,  ///< The eyes' rows do not agree.
  eyes_differ = 7,  ///< The eyes show different things.
  rail = 8,         ///< Its controller reports a fault, restarts or is silent.
  stalled = 9,      ///< The view stays the same while the rail should move.
  rail_direction = 10,
  rail_scale = 11,    ///< The view moves by another distance than the rail should.
  out_of_step = 12,   ///< Frames of neighbouring stops show different scenes.
  bus = 13,           ///< It is off, has no listener, or brings no acknowledgement.
  bus_conflict = 14,  ///< Another node sends on one of floret's identifiers.
};

std::string_view to_string(Fault fault);

/// A fault of the robot, as opposed to one in its files. The message names what was seen and its likely cause.
class RigFault : public std::runtime_error {
 public:
  RigFault(Fault cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  Fault cause() const { return cause_; }

 private:
  Fault cause_;
};

}  // namespace floret
