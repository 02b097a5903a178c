#pragma once

#include <floret/scan.hpp>

namespace floret::robot {

/// As the public `fuse`, and adds to `notes` if the flowers sway.
std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops,
                         std::vector<std::string>& notes);

}  // namespace floret::robot
