#pragma once

#include <floret/scan.hpp>

#include <memory>
#include <string>

#include "robot/descriptor.hpp"

namespace floret {

/// Such as "(1700000000.123456) can0 181#D2047CFC88130107".
std::string candump_line(const CanFrame& frame, std::int64_t microseconds);

/// Writes Linux can_frames to a socket that is already bound.
std::unique_ptr<Bus> bus_on_socket(Descriptor socket, std::string name);

}  // namespace floret
