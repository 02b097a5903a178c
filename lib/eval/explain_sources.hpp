#pragma once

#include "eval/grad_cam.hpp"
#include "runtime/media_files.hpp"

namespace floret::eval {

/// For each image, writes a picture of it beside each model's heat map into `folder`, which is new or empty, and a
/// report.html that shows the first of them. Returns the pictures' paths.
std::vector<fs::path> explain_sources(const std::vector<fs::path>& weights, const GradCamOptions& options,
                                      const std::vector<runtime::MediaFile>& files, const fs::path& folder,
                                      const std::string& request);

}  // namespace floret::eval
