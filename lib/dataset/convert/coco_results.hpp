#pragma once

// Detections as COCO's results files hold them.

#include <floret/validate.hpp>

#include <span>

#include "core/json.hpp"
#include "dataset/dataset.hpp"

namespace floret::dataset {

/// Each sample's detections, in pixels. Without a file that defines the ids, an image is found by the entry's
/// file_name or by its image_id as a file's stem, and a class by category_name or by its number, if the numbers show
/// whether they start at 0 or at 1. Throws InputError rather than guess.
std::vector<std::vector<Detection>> read_coco_results(const CocoResultsFiles& files, const std::vector<Sample>& samples,
                                                      const std::vector<std::string>& names);

/// The labels as a COCO file, and detections as results that use its ids and also name their image and class.
std::pair<Json, Json> as_coco(const std::vector<Sample>& samples, std::span<const ImageResult> results,
                              const std::vector<std::string>& names);

}  // namespace floret::dataset
