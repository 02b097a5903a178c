#pragma once

#include <floret/scan.hpp>

#include "apps/floret/command.hpp"

namespace floret::cli {

/// `own`, and the options that make_rig reads.
std::vector<Option> with_rig_options(std::vector<Option> own);

/// From --rig, --calibration, --rectified, --range-mm and --set.
Rig make_rig(const Arguments& arguments, std::optional<cv::Size> image_size = {});

/// `rig`, changed by those options but --rig.
Rig adapt_rig(Rig rig, const Arguments& arguments, std::optional<cv::Size> image_size = {});

/// From --depth-unit.
double depth_unit_mm(const Arguments& arguments);

/// `own`, and the options that make_box_source reads.
std::vector<Option> with_box_options(std::vector<Option> own);

struct BoxSource {
  Scanner::Detect detect;
  std::vector<std::string> names;     ///< A detector's classes.
  std::optional<std::size_t> frames;  ///< How many a file has boxes for.
};

/// From --weights or --boxes. The locator must outlive the result.
BoxSource make_box_source(const Arguments& arguments, const Locator& locator);
BoxSource load_detector_boxes(const Arguments& arguments);

/// The class's name, or else its id.
std::string class_text(const BoxSource& source, int class_id);

/// What was not measured is null.
Json target_json(const Target& target, const BoxSource& source, bool with_arm);

/// Appends a point's three cells to a table's row.
void append_point(std::vector<std::string>& row, const cv::Vec3d& mm, int decimals = 1);

}  // namespace floret::cli
