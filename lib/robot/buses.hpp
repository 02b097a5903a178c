#pragma once

#include <floret/scan.hpp>

#include <memory>
#include <string>

#include "robot/file_descriptor.hpp"

namespace floret::robot {

/// Exchanges Linux can_frames over a socket that is already bound, and that echoes each frame once it has left.
std::unique_ptr<Bus> bus_on_socket(FileDescriptor socket, std::string name);

}  // namespace floret::robot
