#include "stereo/row_search.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>

namespace floret::stereo {
namespace {

/// `core` at each of `count` columns, starting `shift` from its own.
cv::Rect swept(const cv::Rect& core, int shift, int count) {
  return {core.x + shift, core.y, core.width + count - 1, core.height};
}

}  // namespace

RowSearch::Directions::Directions(const ImageReader& image, const cv::Rect& part)
    : origin(part.tl()), x(part.size()), y(part.size()) {
  constexpr float faint = 12;  // in Sobel's units: 1.5 grey levels a pixel
  cv::Mat1b grey;
  cv::cvtColor(image(grown(part, 1, 1)), grey, cv::COLOR_BGR2GRAY);
  for (int row = 0; row < part.height; ++row) {
    const uchar* above = grey[row];
    const uchar* here = grey[row + 1];
    const uchar* below = grey[row + 2];
    float* __restrict to_x = x[row];
    float* __restrict to_y = y[row];
    for (int i = 0, width = part.width; i < width; ++i) {
      const float dx =
          static_cast<short>(above[i + 2] - above[i] + 2 * (here[i + 2] - here[i]) + below[i + 2] - below[i]);
      const float dy =
          static_cast<short>(below[i] - above[i] + 2 * (below[i + 1] - above[i + 1]) + below[i + 2] - above[i + 2]);
      const float scale = 1 / std::sqrt(dx * dx + dy * dy + faint * faint);
      to_x[i] = dx * scale;
      to_y[i] = dy * scale;
    }
  }
}

std::vector<float> RowSearch::correlate(const Window& window, const Directions& from, int shift,
                                        const Directions& along) const {
  const int count = disparities_.size();
  const cv::Point first = window.core_area.tl();
  std::vector<float> scores(count);
  float* __restrict sums = scores.data();
  constexpr float least_energy = 1e-6F;  // a plain window then scores zero
  float energy = least_energy;
  for (const Window::Sample& sample : window.core) {
    // Neighbouring gradients share most of their pixels, so half of them do.
    if (window.stride_px == 1 && (sample.pixel.x + sample.pixel.y) % 2 != 0) continue;
    const cv::Point at = sample.pixel + cv::Point{shift, 0} - from.origin;
    const float x = sample.weight * from.x(at);
    const float y = sample.weight * from.y(at);
    energy += x * from.x(at) + y * from.y(at);
    const float* other_x = &along.x(sample.pixel - first);
    const float* other_y = &along.y(sample.pixel - first);
    for (int i = 0; i < count; ++i) sums[i] += x * other_x[i] + y * other_y[i];
  }
  for (float& score : scores) score /= energy;
  return scores;
}

RowSearch::RowSearch(const Window& window, const ImageReader& left, const ImageReader& right, cv::Range disparities)
    : left_(left),
      disparities_(disparities),
      core_(left, window.core_area),
      right_(right, swept(window.core_area, 1 - disparities.end, disparities.size())) {}

std::vector<Peak> RowSearch::peaks(const Window& window) const {
  const std::vector<float> scores = correlate(window, core_, 0, right_);
  std::vector<Peak> found;
  for (int i = 1; i + 1 < std::ssize(scores); ++i) {
    const float before = scores[i - 1];
    const float score = scores[i];
    const float after = scores[i + 1];
    if (score <= 0 || score <= before || score < after) continue;
    const float offset = (after - before) / (2 * (2 * score - before - after));
    found.push_back({disparities_.end - 1 - i - offset, score + offset * (after - before) / 4});
  }
  std::ranges::sort(found, std::greater{}, &Peak::score);
  return found;
}

bool RowSearch::leads_back(const Window& window, int disparity_px) const {
  const int shift = disparities_.start - disparity_px;
  const std::vector<float> scores =
      correlate(window, right_, -disparity_px, {left_, swept(window.core_area, shift, disparities_.size())});
  return std::abs(std::ranges::max_element(scores) - scores.begin() + shift) <= 2;
}

}  // namespace floret::stereo
