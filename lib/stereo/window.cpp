#include "stereo/window.hpp"

#include <algorithm>
#include <array>

#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

constexpr int hue_bins = 16;

/// By chromaticity, which shading leaves alone.
int colour_bin(const cv::Vec3b& bgr) {
  const float scale = hue_bins / (bgr[0] + bgr[1] + bgr[2] + 1.F);
  return static_cast<int>(bgr[2] * scale) * hue_bins + static_cast<int>(bgr[1] * scale);
}

/// Favours the middle of the box, and colours that are common in it but rare around it. Where the two are alike, as in
/// a grey image, colour has no effect.
void weigh_core(Window& window, const cv::Mat3b& bgr, const cv::Point& origin) {
  const auto shares = [&](const std::vector<Window::Sample>& samples) {
    std::array<float, hue_bins * hue_bins> result{};
    for (const auto& sample : samples) result[colour_bin(bgr(sample.pixel - origin))] += 1.F / samples.size();
    return result;
  };
  const auto inside = shares(window.core);
  const auto around = shares(window.ring);
  const auto means = window.local_means(window.core, [&](std::size_t i) {
    const Window::Sample& sample = window.core[i];
    const int bin = colour_bin(bgr(sample.pixel - origin));
    return cv::Vec3f{std::max(0.F, 1 - 3 * around[bin] / inside[bin]), sample.dx, sample.dy};
  });
  for (std::size_t i = 0; i < means.size(); ++i) {
    Window::Sample& sample = window.core[i];
    sample.dx_detail = sample.dx - Window::shading_share * means[i][1];
    sample.dy_detail = sample.dy - Window::shading_share * means[i][2];
    // The power discounts the edge of a coloured patch, whose gradient may belong to what is in front.
    const float square = means[i][0] * means[i][0];
    sample.distinct = square * square;
    constexpr float least_weight = 0.1F;  // so that a target of the background's colour still has a core
    sample.weight = (least_weight + sample.distinct) * std::exp(-2 * (sample.u * sample.u + sample.v * sample.v));
  }
}

void measure_contrast(const Window& window, std::vector<Window::Sample>& samples) {
  const auto means = window.local_means(
      samples, [&](std::size_t i) { return cv::Vec3f{samples[i].grey, samples[i].grey * samples[i].grey, 0}; });
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i].contrast = std::max(0.F, means[i][1] - means[i][0] * means[i][0]);
    samples[i].grey_detail = samples[i].grey - Window::shading_share * means[i][0];
  }
}

}  // namespace

cv::Mat1f smooth_grey(const cv::Mat& bgr) {
  constexpr float side = 0.2F;
  constexpr float middle = 1 - 2 * side;
  cv::Mat1f across(bgr.rows, bgr.cols - 2);
  cv::Mat1f result(bgr.rows - 2, bgr.cols - 2);
  std::vector<float> grey(bgr.cols);
  for (int y = 0; y < bgr.rows; ++y) {
    const uchar* pixel = bgr.ptr(y);
    for (int x = 0; x < bgr.cols; ++x) grey[x] = (pixel[3 * x] + pixel[3 * x + 1] + pixel[3 * x + 2]) * (1.F / 3);
    float* row = across[y];
    for (int x = 0; x < across.cols; ++x) row[x] = side * (grey[x] + grey[x + 2]) + middle * grey[x + 1];
  }
  for (int y = 0; y < result.rows; ++y) {
    const float* above = across[y];
    const float* here = across[y + 1];
    const float* below = across[y + 2];
    float* row = result[y];
    for (int x = 0; x < result.cols; ++x) row[x] = side * (above[x] + below[x]) + middle * here[x];
  }
  return result;
}

Window::Window(const ImageReader& left, const Box& box) {
  constexpr float most_across = 28;
  const cv::Point2f centre = centre_pixel(box);
  const cv::Point2f radii{box.width() / 2, box.height() / 2};
  radius_px = std::sqrt(radii.x * radii.y);
  stride_px = cvCeil(2 * radius_px / most_across);
  const auto steps = [&](float radius) {
    return cv::Point{cvCeil(radius * radii.x / stride_px), cvCeil(radius * radii.y / stride_px)};
  };
  const auto covering = [&](const cv::Point& half) {
    return grown({cv::Point(centre), cv::Size(1, 1)}, half.x * stride_px, half.y * stride_px);
  };
  const cv::Point half = steps(ring_end);
  area = covering(half);
  core_area = covering(steps(1));
  grid = {2 * half.x + 3, 2 * half.y + 3};

  const cv::Rect with_margin = grown(area, 2, 2);
  const cv::Mat3b bgr = left(with_margin);
  const cv::Mat1f grey = smooth_grey(bgr);
  core.reserve(grid.area() / 3);
  ring.reserve(grid.area() / 3);
  for (int row = 0; row <= 2 * half.y; ++row) {
    for (int column = 0; column <= 2 * half.x; ++column) {
      const cv::Point pixel = area.tl() + stride_px * cv::Point{column, row};
      const float u = (pixel.x - centre.x) / radii.x;
      const float v = (pixel.y - centre.y) / radii.y;
      const float square = u * u + v * v;
      const bool in_core = square < 1;
      if (!in_core && (square < ring_start * ring_start || square > ring_end * ring_end)) continue;
      const float* at = &grey(row * stride_px + 1, column * stride_px + 1);
      (in_core ? core : ring)
          .push_back({pixel, (row + 1) * grid.width + column + 1, u, v, *at, (at[1] - at[-1]) / 2,
                      (at[grey.cols] - at[-grey.cols]) / 2});
    }
  }
  weigh_core(*this, bgr, with_margin.tl());
  measure_contrast(*this, core);
  measure_contrast(*this, ring);
}

std::vector<cv::Vec4f> Window::average_cells(const std::vector<Sample>& samples,
                                             const std::vector<cv::Vec4f>& cells) const {
  const int row = 4 * grid.width;
  const int end = 4 * grid.area() - row;
  const float* values = cells.front().val;
  std::vector<float> columns(4 * cells.size());
  for (int i = row; i < end; ++i) columns[i] = values[i - row] + values[i] + values[i + row];
  std::vector<cv::Vec4f> means(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const float* at = &columns[4 * samples[i].cell];
    const float per_sample = 1 / (at[-1] + at[3] + at[7]);
    std::array<float, 4> mean;
    for (int k = 0; k < 4; ++k) mean[k] = (at[k - 4] + at[k] + at[k + 4]) * per_sample;
    means[i] = cv::Vec4f(mean.data());
  }
  return means;
}

}  // namespace floret::stereo
