#pragma once

#include <vector>

#include "dataset/leaks/groups.hpp"
#include "dataset/leaks/local_features.hpp"

namespace floret::dataset {

// Both searches take n log n time. Each feature is compared only with its neighbours when all descriptors are sorted
// under several random orders of their bits (Charikar, 2002), and votes for the image of the nearest. Each image is
// then compared in full with the few that got most of its votes.

/// Joins the groups of images that show the same scene.
void join_second_shots(const std::vector<LocalFeatures>& images, Groups& groups);

/// For each image, one with a lower number in `splits` that shows the same scene, or −1. Links do not chain here: of a
/// video that was cut in two, only the frames at the cut have one.
std::vector<int> find_earlier_shots(const std::vector<LocalFeatures>& images, const std::vector<int>& splits);

}  // namespace floret::dataset
