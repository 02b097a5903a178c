#pragma once

#include <floret/rig.hpp>
#include <floret/settings.hpp>

#include "core/json.hpp"

namespace floret::stereo {

/// A CAN frame has one byte for the class, and keeps 255 for none.
inline constexpr int highest_class_id = 254;

/// The MSDP-Net paper's limit for a successful pick.
inline constexpr double default_tolerance_mm = 5;

/// Every setting of a rig but its camera. The rig must outlive the table.
SettingTable rig_settings(Rig& rig);

/// Reads a rig file's content. The calibration files that it names are found from `folder`.
Rig parse_rig(const Json& config, const std::string& origin, const fs::path& folder);

/// What Rig::save writes.
Json rig_json(Rig rig);

/// The numbers of a flat JSON list, if it holds just `count` of them and they are finite.
std::optional<std::vector<double>> json_numbers(const Json& list, std::size_t count);

inline Json to_json(const cv::Vec3d& point) { return {point[0], point[1], point[2]}; }

}  // namespace floret::stereo
