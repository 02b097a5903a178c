#pragma once

#include <vector>

#include "dataset/leaks/fingerprint.hpp"
#include "dataset/leaks/groups.hpp"

namespace floret::dataset {

/// Groups the images, each given by its fingerprints, that are linked by a chain of near-duplicates. Takes n log n
/// time: an image is compared only with its neighbours under several random orders of the sketches' bits (Charikar,
/// "Similarity estimation techniques from rounding algorithms", 2002).
Groups group_near_duplicates(const std::vector<std::vector<Fingerprint>>& images);

}  // namespace floret::dataset
