#include "stereo/depth_maps.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <span>

#include "core/limits.hpp"
#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

/// In radii of the box. Depth images blur a target's rim into its background, so the rim is left out.
constexpr double core_radius = 0.8;
/// Keeps the dome's slope and curvature solvable where the samples lie on a line.
constexpr double dome_ridge = 1e-3;
/// A surface needs this many samples, since the dome has four terms, and this share of the core.
constexpr double least_surface_samples = 6;
constexpr double least_surface_share = 0.3;
/// A surface that goes on through more of the ring than this is background, unless it fills the core of a box whose
/// target need not be compact.
constexpr double most_continuing_share = 0.1;
constexpr double core_filling_share = 0.9;

// OpenCV's SGBM counts disparities in sixteenths, searches a multiple of 16 of them, and needs some columns left over.
constexpr int sgbm_steps = 16;
constexpr int sgbm_spare_columns = 32;
constexpr int sgbm_uniqueness_percent = 10;

/// Neither SGBM nor a depth image says how good it is. This is typical of both on a textured surface.
constexpr double dense_sigma_px = 0.2;

struct DepthSample {
  double u, v, depth_mm;  ///< u and v run from the box's centre, in radii.
};

struct DepthWindow {
  std::vector<DepthSample> core, ring;  ///< Those with a depth; the core is sorted by it.
  int core_pixels = 0, ring_pixels = 0;
};

DepthWindow depth_window(const cv::Mat1f& depth_mm, const Box& box) {
  const cv::Point2f centre = centre_pixel(box);
  const cv::Point2f radii{std::max(2.F, box.width() / 2), std::max(2.F, box.height() / 2)};
  const cv::Point reach = radii * Window::ring_end;
  const cv::Rect area = grown({cv::Point(centre), cv::Size(1, 1)}, reach.x, reach.y) & cv::Rect({}, depth_mm.size());
  DepthWindow window;
  for (int y = area.y; y < area.br().y; ++y) {
    for (int x = area.x; x < area.br().x; ++x) {
      const DepthSample sample{(x - centre.x) / radii.x, (y - centre.y) / radii.y, depth_mm(y, x)};
      const double radius = std::hypot(sample.u, sample.v);
      const bool in_core = radius < core_radius;
      if (!in_core && (radius < Window::ring_start || radius > Window::ring_end)) continue;
      ++(in_core ? window.core_pixels : window.ring_pixels);
      if (is_depth(depth_mm(y, x))) (in_core ? window.core : window.ring).push_back(sample);
    }
  }
  std::ranges::sort(window.core, {}, &DepthSample::depth_mm);
  return window;
}

/// Least squares for depth = s₀ + s₁u + s₂v + s₃(u² + v²), and the RMS of its residuals.
std::pair<cv::Vec4d, double> fit_dome(std::span<const DepthSample> samples) {
  const auto terms = [](const DepthSample& s) { return cv::Vec4d{1, s.u, s.v, s.u * s.u + s.v * s.v}; };
  cv::Matx44d normal = cv::Matx44d::diag({0, dome_ridge, dome_ridge, dome_ridge});
  cv::Vec4d moment;
  for (const DepthSample& sample : samples) {
    normal += terms(sample) * terms(sample).t();
    moment += terms(sample) * sample.depth_mm;
  }
  const cv::Vec4d shape = normal.solve(moment, cv::DECOMP_CHOLESKY);
  double squares = 0;
  for (const DepthSample& sample : samples) squares += std::pow(shape.dot(terms(sample)) - sample.depth_mm, 2);
  return {shape, std::sqrt(squares / samples.size())};
}

}  // namespace

cv::Mat read_depth_image(const fs::path& file) {
  const std::string bytes = read_file(file, limits::image_bytes);
  cv::Mat depth;
  if (!bytes.empty()) depth = cv::imdecode(std::vector<uchar>(bytes.begin(), bytes.end()), cv::IMREAD_UNCHANGED);
  if (depth.empty()) reject("{}: not a readable image", file.string());
  if (depth.type() != CV_32FC1 && depth.type() != CV_16UC1)
    reject("{}: a depth image must be one channel, float or 16-bit", file.string());
  return depth;
}

cv::Mat dense_disparity(const Rig& rig, const cv::Mat& left, const cv::Mat& right) {
  constexpr int block = 5;
  constexpr int unit = 3 * block * block;
  const int least = cvFloor(rig.camera.disparity_px(rig.locate.far_mm)) - 1;
  const double most = std::min<double>(rig.camera.disparity_px(rig.locate.near_mm) + 1, left.cols - sgbm_spare_columns);
  const int count = sgbm_steps * std::max(1, cvCeil((most - least) / sgbm_steps));
  cv::Mat sixteenths;
  cv::Mat disparity_px;
  cv::StereoSGBM::create(least, count, block, 8 * unit, 32 * unit, 1, 0, sgbm_uniqueness_percent, 0, 0,
                         cv::StereoSGBM::MODE_SGBM_3WAY)
      ->compute(left, right, sixteenths);
  sixteenths.convertTo(disparity_px, CV_32F, 1.0 / sgbm_steps);
  return disparity_px.setTo(NAN, sixteenths < sgbm_steps * least);
}

Measurement disparity_at_centre(const cv::Mat1f& disparity_px, const Box& box) {
  const float value = disparity_px(cv::Point(centre_pixel(box)));
  return std::isnan(value) ? Measurement{Status::no_depth} : Measurement{Status::ok, value, dense_sigma_px};
}

Measurement depth_at_centre(const Rig& rig, const cv::Mat1f& depth_mm, const Box& box) {
  const float value = depth_mm(cv::Point(centre_pixel(box)));
  if (!is_depth(value)) return {Status::no_depth};
  return {Status::ok, rig.camera.disparity_px(value), dense_sigma_px};
}

Measurement depth_of_target(const Rig& rig, const cv::Mat1f& depth_mm, const Box& box) {
  const DepthWindow window = depth_window(depth_mm, box);
  const double least_samples = std::max(least_surface_samples, least_surface_share * window.core_pixels);
  if (window.core.size() < least_samples) return {Status::no_depth};
  const auto radius_mm = [&](double depth) { return std::sqrt(box.area()) / 2 * depth / rig.camera.left.rectified.fx; };

  // Gaps in depth part the surfaces. Whatever else shows within a target's outline is in front, so the farthest is
  // first.
  for (auto end = window.core.end(); end != window.core.begin();) {
    auto start = end - 1;
    while (start != window.core.begin() && start->depth_mm - start[-1].depth_mm < radius_mm(start->depth_mm) / 3 + 1)
      --start;
    const std::span<const DepthSample> surface(start, std::exchange(end, start));
    if (surface.size() < least_samples) continue;
    const auto [shape, rms_mm] = fit_dome(surface);
    if (!(shape[0] > 0) || rms_mm > radius_mm(shape[0]) / 2 + 1) return {Status::ambiguous};
    const auto continuing = std::ranges::count_if(window.ring, [&, plane = shape](const DepthSample& s) {
      return std::abs(plane[0] + plane[1] * s.u + plane[2] * s.v - s.depth_mm) < radius_mm(plane[0]) / 4;
    });
    const bool fills = surface.size() > core_filling_share * window.core.size() && !rig.locate.compact_targets;
    if (continuing > most_continuing_share * window.ring_pixels && !fills) continue;
    const double disparity_px = rig.camera.disparity_px(shape[0]);
    const double scatter_px = disparity_px - rig.camera.disparity_px(shape[0] + rms_mm);
    return {Status::ok, disparity_px, std::hypot(dense_sigma_px, scatter_px) / 2};
  }
  return {Status::hidden};
}

}  // namespace floret::stereo
