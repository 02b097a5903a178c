#pragma once

// YOLO labels cannot express COCO's crowd regions. floret keeps them beside an image's label file, as NAME.crowds with
// the same kind of rows, where other tools do not look.

#include "dataset/dataset.hpp"
#include "dataset/problems.hpp"

namespace floret::dataset {

constexpr const char* crowds_extension = ".crowds";

/// The regions that belong to `label_file`, whose file of crowds must exist.
std::vector<Label> read_crowds(const fs::path& label_file, Problems& problems);

/// Writes nothing if there are none.
void write_crowds(const fs::path& label_file, const std::vector<Label>& crowds);

}  // namespace floret::dataset
