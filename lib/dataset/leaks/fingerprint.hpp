#pragma once

#include <opencv2/core/mat.hpp>

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

namespace floret::dataset {

/// The texture of an image's central disc, as the Fourier series of concentric rings. Turning the image only shifts
/// the phases, and mirroring it negates them.
struct Fingerprint {
  static constexpr int rings = 16, harmonics = 16, bits = rings * harmonics;

  std::array<std::int8_t, bits> real, imaginary;
  /// Compares magnitudes, so it is blind to turns and mirrors. Copies differ in few bits, strangers in about half.
  std::bitset<bits> sketch;
  /// How evenly texture fills the disc: about 0.6 for foliage, and half that for one edge against the sky.
  float coverage;
};

/// One for a square image. Another image also gets that of its stretch to a square, which exporters often apply.
/// A blank image gets none.
std::vector<Fingerprint> fingerprints_of(const cv::Mat& image);

/// The correlation, at most 1, at the best turn with or without a mirror.
double similarity(const Fingerprint& a, const Fingerprint& b);

}  // namespace floret::dataset
