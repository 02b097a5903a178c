#include "robot/fault.hpp"

#include <algorithm>
#include <array>

namespace floret::robot {
namespace {

constexpr std::array<std::string_view, 15> fault_names{
    "none", "other",   "cancelled",      "camera",     "exposure",    "frozen", "calibration", "eyes_differ",
    "rail", "stalled", "rail_direction", "rail_scale", "out_of_step", "bus",    "bus_conflict"};

}  // namespace

Fault fault_named(std::string_view name) {
  const auto* found = std::ranges::find(fault_names, name);
  return found == fault_names.end() ? Fault::other : static_cast<Fault>(found - fault_names.begin());
}

}  // namespace floret::robot

namespace floret {

std::string_view to_string(Fault fault) { return robot::fault_names.at(static_cast<std::size_t>(fault)); }

}  // namespace floret
