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

// The thresholds below lie in the gaps between true and false matches, on rendered and real pairs alike.

struct Surface {
  SurfaceFit fit;
  float score = 0;
  bool repeats = false;  ///< It fits as well at another disparity.

  bool runs_on() const { return fit.continuation > 0.08; }
  bool stands_out() const { return fit.distinct_matched > 0.05; }
  /// Whether the colour that sets the box apart from its surroundings lies elsewhere in it.
  bool misses_colour() const { return fit.distinct_missed > 0.02 && fit.distinct_missed > 6 * fit.distinct_matched; }
};

/// Tells the surfaces in one box apart.
class BoxMatcher {
 public:
  BoxMatcher(const Rig& rig, const Window& window, const ImageReader& left, const ImageReader& right, int factor)
      : rig_(rig),
        window_(window),
        right_(right),
        factor_(factor),
        search_(window, left, right, searched_disparities(rig, window, factor)) {}

  std::optional<Surface> find_target() const {
    std::optional<Surface> first = best_surface(window_);
    if (!first) return std::nullopt;
    const bool compact = rig_.locate.compact_targets;
    // A stem across the middle lowers the score, but leaves a clean fit to what remains. Among compact
    // targets, so does the edge of another one in front.
    const bool clean =
        !compact && first->fit.misfit < 0.04 && first->fit.continuation < 0.02 && first->fit.distinct_missed < 0.01;
    const double least_score = clean ? 0.3 : first->stands_out() ? 0.4 : 0.65;
    const bool credible = !first->misses_colour() && first->score > least_score &&
                          !(compact && first->fit.continuation > (first->stands_out() ? 0.25 : 0.08));
    const double filled = std::ranges::count(first->fit.matched, true) / static_cast<double>(window_.core.size());
    if (credible && (!first->runs_on() || filled > 0.85)) return first;

    // Something else may share the box. Of two surfaces, the target is the one that ends there: a leaf in front and the
    // ground behind both run on.
    if (auto second = surface_beside(*first); second && second->runs_on() != first->runs_on()) {
      const Surface& confined = first->runs_on() ? *second : *first;
      const bool behind = second->fit.disparity_px < first->fit.disparity_px;
      if (!first->runs_on() || behind) return confined.misses_colour() ? std::nullopt : std::optional(confined);
    }
    return credible ? first : std::nullopt;
  }

 private:
  SurfaceFit fit_at(const Window& window, const Peak& peak) const {
    const double slope = rig_.camera.baseline_mm / rig_.camera.depth_mm(peak.disparity_px * factor_);
    return fit_surface(window, right_, peak.disparity_px, std::clamp(slope, 0.01, 1.0));
  }

  std::optional<Surface> best_surface(const Window& window) const {
    std::optional<Surface> best;
    const std::vector<Peak> peaks = search_.peaks(window);
    for (const Peak& peak : peaks | std::views::take(3)) {
      if (peak.score < (best ? 0.9F * best->score : 0.3F)) break;
      SurfaceFit fit = fit_at(window, peak);
      if (best) {
        best->repeats |=
            std::abs(fit.disparity_px - best->fit.disparity_px) > 1 && fit.misfit < 2 * best->fit.misfit + 0.005;
      } else if (fit.misfit < (peak.score > 0.7 ? 0.35 : 0.15) && fit.sigma_px < 0.5 && fit.gain > 0.4 &&
                 fit.gain < 2.5 && std::abs(fit.disparity_px - peak.disparity_px) < 4) {
        best = {std::move(fit), peak.score};
      }
    }
    // A repeated pattern need not lead back, and has a reason of its own.
    if (best && !best->repeats && !search_.leads_back(window, cvRound(best->fit.disparity_px))) return std::nullopt;
    return best;
  }

  /// The best surface among the samples that `known` does not match.
  std::optional<Surface> surface_beside(const Surface& known) const {
    if (std::ranges::count(known.fit.matched, false) < 40) return std::nullopt;
    Window rest = window_;
    for (std::size_t i = 0; i < rest.core.size(); ++i)
      rest.core[i].weight = known.fit.matched[i] ? 0 : std::sqrt(rest.core[i].weight);
    std::optional<Surface> other = best_surface(rest);
    if (!other || other->repeats || other->fit.misfit > 0.15 ||
        std::abs(other->fit.disparity_px - known.fit.disparity_px) < 2.5)
      return std::nullopt;
    return other;
  }

  const Rig& rig_;
  const Window& window_;
  const ImageReader& right_;
  int factor_;
  RowSearch search_;
};

}  // namespace

Measurement match_box(const Rig& rig, const ImageReader& full_left, const ImageReader& full_right, const Box& box) {
  // Shrinking a large box bounds the work, and keeps the relief of its surface within reach of the fit.
  constexpr double longest_side_px = 64;
  const int factor = cvCeil(std::max(box.width(), box.height()) / longest_side_px);
  const ImageReader left = shrunk(full_left, factor), right = shrunk(full_right, factor);
  const Window window(left, at_least(scaled(box, 1.F / factor, 1.F / factor), 10));
  if (texture_of(window) < 0.3) return {Status::no_texture};
  const std::optional<Surface> target = BoxMatcher(rig, window, left, right, factor).find_target();
  if (!target) return {Status::hidden};
  if (target->repeats) return {Status::ambiguous};
  const SurfaceFit& fit = target->fit;
  constexpr double least_sigma_px = 0.03;  // what two real lenses disagree by, however clear the texture
  return {Status::ok, factor * fit.disparity_px,
          std::hypot(factor * fit.sigma_px, factor * fit.shape_sigma_px, least_sigma_px), fit.evidence};
}

ImageReader raised(const ImageReader& image, double rows) {
  return [&image, whole = cvFloor(rows), t = rows - std::floor(rows)](const cv::Rect& part) {
    // Catmull–Rom weights, since linear ones would blur this eye more than the other.
    const cv::Vec4d weights =
        0.5 * cv::Vec4d{t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1)};
    cv::Mat result;
    cv::filter2D(image({part.x, part.y + whole - 1, part.width, part.height + 3}), result, -1, weights, {0, 0});
    return result.rowRange(0, part.height);
  };
}

}  // namespace floret
