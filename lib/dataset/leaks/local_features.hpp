#pragma once

#include <opencv2/core/mat.hpp>

#include <cstdint>
#include <vector>

namespace floret::dataset {

/// A light or dark blob, with a description of its surroundings that survives shifts, turns, zooms, mirrors and
/// changes of brightness.
struct LocalFeature {
  std::uint64_t descriptor = 0;  ///< The lower a bit, the coarser and steadier the detail that it describes.
  cv::Point2f position;
  float scale = 0;        ///< The blob's standard deviation.
  std::uint8_t turn = 0;  ///< Towards the brighter side, in 256ths of a circle from the x axis to the y axis.
  bool mirrored = false;  ///< Whether the surroundings were mirrored about that direction to describe them.
};

/// Lengths are in pixels of the image at `size`, whose area is the same for all images.
struct LocalFeatures {
  cv::Size size;
  std::vector<LocalFeature> points;
};

/// Takes 8-bit BGR. A blank image has no features.
///
/// The blobs are SIFT's extrema of a difference of Gaussians (Lowe, 2004). The descriptor is the signs of the lowest
/// cosine coefficients, so that it takes 8 bytes and a sort brings like ones together.
LocalFeatures local_features_of(const cv::Mat& image);

/// In how many bits two descriptors differ: a few for one blob seen twice, and about 32 for strangers.
inline int descriptor_distance(std::uint64_t a, std::uint64_t b) {
  // Without a flag for the processor, std::popcount is a library call, which loops cannot vectorise.
  std::uint64_t bits = a ^ b;
  bits -= (bits >> 1U) & 0x5555555555555555U;
  bits = (bits & 0x3333333333333333U) + ((bits >> 2U) & 0x3333333333333333U);
  bits = (bits + (bits >> 4U)) & 0x0f0f0f0f0f0f0f0fU;
  return static_cast<int>((bits * 0x0101010101010101U) >> 56U);
}

}  // namespace floret::dataset
