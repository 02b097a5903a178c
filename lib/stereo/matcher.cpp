#include "stereo/matcher.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <ranges>

#include "core/box.hpp"
#include "stereo/row_search.hpp"
#include "stereo/surface_fit.hpp"

namespace floret {
namespace {

ImageReader shrunk(const ImageReader& image, int factor) {
  if (factor == 1) return image;
  return [&image, factor](const cv::Rect& part) {
    cv::Mat result;
    cv::resize(image({part.tl() * factor, part.size() * factor}), result, part.size(), 0, 0, cv::INTER_AREA);
    return result;
  };
}

/// A box of a few pixels holds too little to match, so its surroundings join in.
Box at_least(const Box& box, float side) {
  const float x = std::max(0.F, side - box.width()) / 2, y = std::max(0.F, side - box.height()) / 2;
  return {box.x1 - x, box.y1 - y, box.x2 + x, box.y2 + y};
}

/// Wider than the rig's range, so that a target just outside it is found there instead of being mismatched inside.
cv::Range searched_disparities(const Rig& rig, const Window& window, int factor) {
  const double least = rig.camera.disparity_px(2 * rig.locate.far_mm) / factor;
  const double most = rig.camera.disparity_px(0.8 * rig.locate.near_mm) / factor;
  const int start = cvFloor(least) - 2;
  return {start, std::max(start, cvCeil(std::min<double>(most, window.core_area.br().x))) + 3};
}

double texture_of(const Window& window) {
  double sum = 0, weights = 0;
  for (const Window::Sample& sample : window.core) {
    sum += sample.weight * sample.dx * sample.dx;
    weights += sample.weight;
  }
  return std::sqrt(sum / weights);
}

/// The thresholds here and below lie in the gaps between true and false matches, on rendered and real pairs alike.
bool is_match(const SurfaceFit& fit, const Peak& peak, const RowSearch& search) {
  return fit.misfit < 0.15 && fit.sigma_px < 0.5 && fit.gain > 0.4 && fit.gain < 2.5 &&
         std::abs(fit.disparity_px - peak.disparity_px) < 4 && search.leads_back(cvRound(peak.disparity_px));
}

bool runs_on(const SurfaceFit& fit) { return fit.continuation > 0.08; }

/// Whether a surface that matches is something other than the target: a leaf in front, or the ground behind.
bool is_bystander(const SurfaceFit& fit, const Peak& peak, bool compact) {
  if (fit.distinct_missed > 0.02 && fit.distinct_missed > 6 * fit.distinct_matched) return true;
  const bool stands_out = fit.distinct_matched > 0.05;
  if (compact) return stands_out ? peak.score < 0.4 || fit.continuation > 0.25 : peak.score < 0.7 || runs_on(fit);
  return peak.score < (stands_out ? 0.4 : 0.65);
}

}  // namespace

Measurement match_box(const Rig& rig, const ImageReader& full_left, const ImageReader& full_right, const Box& box) {
  // Shrinking a large box bounds the work, and keeps the relief of its surface within reach of the fit.
  constexpr double longest_side_px = 64;
  const int factor = cvCeil(std::max(box.width(), box.height()) / longest_side_px);
  const ImageReader left = shrunk(full_left, factor), right = shrunk(full_right, factor);
  const Window window(left, at_least(scaled(box, 1.F / factor, 1.F / factor), 10));
  if (texture_of(window) < 0.4) return {Status::no_texture};
  const RowSearch search(window, left, right, searched_disparities(rig, window, factor));

  std::optional<SurfaceFit> chosen;
  float chosen_score = 0;
  for (const Peak& peak : search.peaks() | std::views::take(3)) {
    if (peak.score < std::max(0.4F, 0.6F * chosen_score)) break;
    const double slope = rig.camera.baseline_mm / rig.camera.depth_mm(peak.disparity_px * factor);
    const SurfaceFit fit = fit_surface(window, right, peak.disparity_px, std::clamp(slope, 0.01, 1.0));
    if (chosen && (std::abs(fit.disparity_px - chosen->disparity_px) < 1 || fit.misfit > 3 * chosen->misfit + 0.01))
      continue;
    // A repeated pattern fits twice, and need not lead back from either.
    if (chosen && peak.score > 0.9F * chosen_score && runs_on(fit) == runs_on(*chosen)) return {Status::ambiguous};
    if (is_bystander(fit, peak, rig.locate.compact_targets) || !is_match(fit, peak, search)) continue;
    // Of two surfaces in one box, the target is the one that ends there.
    if (chosen && (runs_on(fit) || !runs_on(*chosen))) continue;
    chosen = fit;
    chosen_score = peak.score;
  }
  if (!chosen) return {Status::hidden};
  constexpr double least_sigma_px = 0.03;  // what two real lenses disagree by, however clear the texture
  return {Status::ok, factor * chosen->disparity_px, std::hypot(factor * chosen->sigma_px, least_sigma_px),
          chosen->evidence};
}

}  // namespace floret
