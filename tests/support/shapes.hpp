#pragma once

#include "support/files.hpp"

namespace floret::test {

/// Writes a data set of red and blue squares on noise, in images of two shapes, and returns its data.yaml.
fs::path write_shapes(const floret::TemporaryFolder& folder, int train_images, int val_images);

}  // namespace floret::test
