#include "dataset/leaks/fingerprint.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace floret::dataset {
namespace {

// In pixels of the thumbnail. Detail is what lies between the two blurs: finer than a gradient of light, and coarser
// than what compression and resizing change.
constexpr double innermost_ring_px = 7.5;
constexpr double ring_spacing_px = 1.5;
constexpr double fine_blur_px = 0.8;
constexpr double coarse_blur_px = 3;

/// In grey levels. With half of the mean contrast, it keeps the noise of a flat sky from being amplified.
constexpr double contrast_floor = 0.1;
/// An image whose strongest harmonic is below this is blank, and has no fingerprint.
constexpr double least_peak = 0.1;
constexpr double least_ring_energy = 1e-6;

constexpr int thumbnail_side = 64, ring_samples = 128, first_harmonic = 2;

/// Where each ring is sampled. Rings nearer the centre would be too short to hold every harmonic.
const cv::Mat& ring_positions() {
  static const cv::Mat positions = [] {
    cv::Mat_<cv::Vec2f> result(Fingerprint::rings, ring_samples);
    constexpr double centre = (thumbnail_side - 1) / 2.0;
    for (int ring = 0; ring < result.rows; ++ring) {
      for (int i = 0; i < result.cols; ++i) {
        const auto offset =
            std::polar(innermost_ring_px + ring_spacing_px * ring, 2 * std::numbers::pi * i / ring_samples);
        result(ring, i) = cv::Vec2d{centre + offset.real(), centre + offset.imag()};
      }
    }
    return cv::Mat(result);
  }();
  return positions;
}

/// Detail over its local contrast. This removes brightness and gamma, and keeps one strong edge, such as a horizon
/// that many photos share, from outweighing the texture that tells them apart.
cv::Mat local_texture(const cv::Mat& thumbnail) {
  cv::Mat grey;
  cv::Mat smooth;
  cv::Mat contrast;
  thumbnail.convertTo(grey, CV_32F);
  cv::cvtColor(grey, grey, cv::COLOR_BGR2GRAY);
  cv::GaussianBlur(grey, smooth, {}, coarse_blur_px);
  cv::GaussianBlur(grey, grey, {}, fine_blur_px);
  const cv::Mat detail = grey - smooth;
  cv::GaussianBlur(cv::abs(detail), contrast, {}, coarse_blur_px);
  return detail / (contrast + 0.5 * cv::mean(contrast)[0] + contrast_floor);
}

void add_fingerprint(const cv::Mat& thumbnail, std::vector<Fingerprint>& prints) {
  cv::Mat rings;
  cv::Mat spectra;
  cv::remap(local_texture(thumbnail), rings, ring_positions(), cv::noArray(), cv::INTER_LINEAR);
  cv::dft(rings, spectra, cv::DFT_ROWS | cv::DFT_COMPLEX_OUTPUT);
  const cv::Mat kept = spectra.colRange(first_harmonic, first_harmonic + Fingerprint::harmonics).clone();
  const double peak = cv::norm(kept, cv::NORM_INF);
  if (peak < least_peak) return;

  Fingerprint& print = prints.emplace_back();
  print.coverage = std::pow(cv::norm(rings, cv::NORM_L1), 2) / (cv::norm(rings, cv::NORM_L2SQR) * rings.total());
  std::array<float, Fingerprint::bits> share;
  for (int ring = 0; ring < Fingerprint::rings; ++ring) {
    const double energy = cv::norm(kept.row(ring)) + least_ring_energy;
    for (int k = 0; k < Fingerprint::harmonics; ++k) {
      const auto value = kept.at<std::complex<float>>(ring, k);
      const int i = ring * Fingerprint::harmonics + k;
      print.real[i] = cv::saturate_cast<std::int8_t>(127 * value.real() / peak);
      print.imaginary[i] = cv::saturate_cast<std::int8_t>(127 * value.imag() / peak);
      share[i] = std::abs(value) / energy;
    }
  }
  // The same harmonic three rings out is nearly independent and equally likely to be larger.
  for (int i = 0; i < Fingerprint::bits; ++i)
    print.sketch[i] = share[i] > share[(i + 3 * Fingerprint::harmonics) % Fingerprint::bits];
}

cv::Mat resized_by_area(const cv::Mat& image, cv::Size size) {
  cv::Mat result;
  cv::resize(image, result, size, 0, 0, cv::INTER_AREA);
  return result;
}

}  // namespace

std::vector<Fingerprint> fingerprints_of(const cv::Mat& image) {
  // Halving is much cheaper than one large step by area.
  cv::Mat small = image;
  while (std::min(small.rows, small.cols) >= 2 * thumbnail_side)
    small = resized_by_area(small, {small.cols / 2, small.rows / 2});
  const int side = std::min(small.rows, small.cols);
  const cv::Size square{thumbnail_side, thumbnail_side};
  std::vector<Fingerprint> prints;
  add_fingerprint(resized_by_area(small({(small.cols - side) / 2, (small.rows - side) / 2, side, side}), square),
                  prints);
  if (small.rows != small.cols) add_fingerprint(resized_by_area(small, square), prints);
  return prints;
}

double similarity(const Fingerprint& a, const Fingerprint& b) {
  constexpr int turns = 256;
  cv::Mat_<cv::Vec2f> cross(2, turns, cv::Vec2f{});
  cv::Mat_<cv::Vec2f> by_turn;  // a row without the mirror and one with it
  double energy_a = 0;
  double energy_b = 0;
  for (int i = 0; i < Fingerprint::bits; ++i) {
    const float ar = a.real[i];
    const float ai = a.imaginary[i];
    const float br = b.real[i];
    const float bi = b.imaginary[i];
    const int k = first_harmonic + i % Fingerprint::harmonics;
    cross(0, k) += cv::Vec2f{ar * br + ai * bi, ai * br - ar * bi};
    cross(1, k) += cv::Vec2f{ar * br - ai * bi, ai * br + ar * bi};
    energy_a += ar * ar + ai * ai;
    energy_b += br * br + bi * bi;
  }
  cv::dft(cross, by_turn, cv::DFT_ROWS);
  const auto best = std::max_element(by_turn.begin(), by_turn.end(), [](auto x, auto y) { return x[0] < y[0]; });
  return (*best)[0] / std::sqrt(energy_a * energy_b);
}

}  // namespace floret::dataset
