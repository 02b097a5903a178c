#include "stereo/matcher.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <ranges>

#include "core/box.hpp"
#include "stereo/row_search.hpp"
#include "stereo/surface_fit.hpp"

namespace floret::stereo {
namespace {

// These thresholds lie in the gaps between true and false matches, on rendered and real pairs alike.

// The window:
/// Shrinking a larger box bounds the work, and keeps the relief of its surface within reach of the fit.
constexpr double longest_side_px = 64;
/// A smaller box holds too little to match, so its surroundings join in.
constexpr float shortest_side_px = 10;
/// The RMS gradient along the rows, in grey levels a pixel, below which there is only rounding.
constexpr double least_texture = 0.3;

// The search reaches past the rig's range, so that a target just outside it is found there and not mismatched inside.
constexpr double searched_near_share = 0.8;
constexpr double searched_far_share = 2;
/// A peak needs a score on both sides of it.
constexpr int search_margin_px = 2;

// Peaks of the search's score, which runs from −1 to 1:
constexpr int most_fitted_peaks = 3;
/// Unrelated textures reach this.
constexpr float least_peak_score = 0.3F;
/// A further peak is a rival if it has this share of the best one's score.
constexpr float rival_peak_share = 0.9F;
/// Above this a peak is seldom false, so its surface may fit more loosely.
constexpr double strong_peak_score = 0.7;

// A surface's fit. A misfit is the share of the texture's variance that it leaves unexplained.
constexpr double most_misfit = 0.15;
constexpr double most_strong_misfit = 0.35;
constexpr double most_fit_sigma_px = 0.5;
/// No two eyes differ more in brightness.
constexpr double least_gain = 0.4;
constexpr double most_gain = 2.5;
/// A fit that ends further from its peak has slid onto something else.
constexpr double most_slide_px = 4;
/// A rival this far away, whose misfit is at most so many times the best one's and so much more, is a repeat.
constexpr double least_repeat_px = 1;
constexpr double repeat_misfit_ratio = 2;
constexpr double repeat_misfit_margin = 0.005;
/// The baseline over the depth is kept within these, beyond which the priors of the surface's shape make no sense.
constexpr double least_disparity_per_px = 0.01;
constexpr double most_disparity_per_px = 1;

// Shares of the ring round the box that a surface also matches:
/// With more, it extends beyond the box, as a leaf or the ground does.
constexpr double most_confined_continuation = 0.08;
/// A surface whose colour stands out is allowed this much, since its own rim may be in the ring.
constexpr double most_coloured_continuation = 0.25;

// Shares of the box whose colour is rare around it:
constexpr double least_standing_out = 0.05;
/// If this much of that colour is unmatched, and so many times what is matched, the surface is not the coloured one.
constexpr double least_missed_colour = 0.02;
constexpr double missed_colour_ratio = 6;

// A fit is clean within all of these:
constexpr double most_clean_misfit = 0.04;
constexpr double most_clean_continuation = 0.02;
constexpr double most_clean_missed_colour = 0.01;
// The score that makes a surface credible is lower where something else speaks for it.
constexpr double least_clean_score = 0.3;
constexpr double least_coloured_score = 0.4;
constexpr double least_plain_score = 0.65;

// A second surface in the box:
/// One that matches this share of the samples leaves no room for another.
constexpr double filling_share = 0.85;
constexpr int least_second_samples = 40;
/// Nearer than this, it is the first one's own relief.
constexpr double least_second_gap_px = 2.5;

/// What two real lenses disagree by, however clear the texture.
constexpr double least_match_sigma_px = 0.03;

ImageReader shrunk(const ImageReader& image, int factor) {
  if (factor == 1) return image;
  return [&image, factor](const cv::Rect& part) {
    cv::Mat result;
    cv::resize(image({part.tl() * factor, part.size() * factor}), result, part.size(), 0, 0, cv::INTER_AREA);
    return result;
  };
}

Box at_least(const Box& box, float side) {
  const float x = std::max(0.F, side - box.width()) / 2;
  const float y = std::max(0.F, side - box.height()) / 2;
  return {box.x1 - x, box.y1 - y, box.x2 + x, box.y2 + y};
}

cv::Range searched_disparities(const Rig& rig, const Window& window, int factor) {
  const double least = rig.camera.disparity_px(searched_far_share * rig.locate.far_mm) / factor;
  const double most = rig.camera.disparity_px(searched_near_share * rig.locate.near_mm) / factor;
  const int start = cvFloor(least) - search_margin_px;
  return {start, std::max(start, cvCeil(std::min<double>(most, window.core_area.br().x))) + search_margin_px + 1};
}

double texture_of(const Window& window) {
  double sum = 0;
  double weights = 0;
  for (const Window::Sample& sample : window.core) {
    sum += sample.weight * sample.dx * sample.dx;
    weights += sample.weight;
  }
  return std::sqrt(sum / weights);
}

struct Surface {
  SurfaceFit fit;
  float score = 0;
  bool repeats = false;  ///< It fits as well at another disparity.

  bool extends_beyond_box() const { return fit.continuation > most_confined_continuation; }
  bool stands_out() const { return fit.distinct_matched > least_standing_out; }
  /// Whether the colour that sets the box apart from its surroundings lies elsewhere in it.
  bool misses_colour() const {
    return fit.distinct_missed > least_missed_colour &&
           fit.distinct_missed > missed_colour_ratio * fit.distinct_matched;
  }

  bool is_credible(bool among_compact_targets) const {
    if (misses_colour()) return false;
    if (among_compact_targets &&
        fit.continuation > (stands_out() ? most_coloured_continuation : most_confined_continuation))
      return false;
    // A stem across the middle lowers the score, but leaves a clean fit to what remains. Among compact targets, so does
    // the edge of another one in front.
    const bool is_clean = fit.misfit < most_clean_misfit && fit.continuation < most_clean_continuation &&
                          fit.distinct_missed < most_clean_missed_colour;
    if (is_clean && !among_compact_targets) return score > least_clean_score;
    return score > (stands_out() ? least_coloured_score : least_plain_score);
  }
};

bool is_sound(const SurfaceFit& fit, const Peak& peak) {
  return fit.misfit < (peak.score > strong_peak_score ? most_strong_misfit : most_misfit) &&
         fit.sigma_px < most_fit_sigma_px && fit.gain > least_gain && fit.gain < most_gain &&
         std::abs(fit.disparity_px - peak.disparity_px) < most_slide_px;
}

bool is_repeat_of(const SurfaceFit& best, const SurfaceFit& rival) {
  return std::abs(rival.disparity_px - best.disparity_px) > least_repeat_px &&
         rival.misfit < repeat_misfit_ratio * best.misfit + repeat_misfit_margin;
}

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
    const bool credible = first->is_credible(rig_.locate.compact_targets);
    const double filled = std::ranges::count(first->fit.matched, true) / static_cast<double>(window_.core.size());
    if (credible && (!first->extends_beyond_box() || filled > filling_share)) return first;

    // Something else may share the box. Of two surfaces, the target is the one that ends there: a leaf in front and the
    // ground behind both extend beyond it.
    if (auto second = surface_beside(*first); second && second->extends_beyond_box() != first->extends_beyond_box()) {
      const Surface& confined = first->extends_beyond_box() ? *second : *first;
      const bool behind = second->fit.disparity_px < first->fit.disparity_px;
      if (!first->extends_beyond_box() || behind)
        return confined.misses_colour() ? std::nullopt : std::optional(confined);
    }
    return credible ? first : std::nullopt;
  }

 private:
  SurfaceFit fit_at(const Window& window, const Peak& peak) const {
    const double slope = rig_.camera.baseline_mm / rig_.camera.depth_mm(peak.disparity_px * factor_);
    return fit_surface(window, right_, peak.disparity_px,
                       std::clamp(slope, least_disparity_per_px, most_disparity_per_px));
  }

  std::optional<Surface> best_surface(const Window& window) const {
    std::optional<Surface> best;
    const std::vector<Peak> peaks = search_.peaks(window);
    for (const Peak& peak : peaks | std::views::take(most_fitted_peaks)) {
      if (peak.score < (best ? rival_peak_share * best->score : least_peak_score)) break;
      SurfaceFit fit = fit_at(window, peak);
      if (best)
        best->repeats |= is_repeat_of(best->fit, fit);
      else if (is_sound(fit, peak))
        best = {std::move(fit), peak.score};
    }
    // A repeated pattern need not lead back, and has a reason of its own.
    if (best && !best->repeats && !search_.leads_back(window, cvRound(best->fit.disparity_px))) return std::nullopt;
    return best;
  }

  /// The best surface among the samples that `known` does not match.
  std::optional<Surface> surface_beside(const Surface& known) const {
    if (std::ranges::count(known.fit.matched, false) < least_second_samples) return std::nullopt;
    Window rest = window_;
    for (std::size_t i = 0; i < rest.core.size(); ++i)
      rest.core[i].weight = known.fit.matched[i] ? 0 : std::sqrt(rest.core[i].weight);
    std::optional<Surface> other = best_surface(rest);
    if (!other || other->repeats || other->fit.misfit > most_misfit ||
        std::abs(other->fit.disparity_px - known.fit.disparity_px) < least_second_gap_px)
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
  const int factor = cvCeil(std::max(box.width(), box.height()) / longest_side_px);
  const ImageReader left = shrunk(full_left, factor);
  const ImageReader right = shrunk(full_right, factor);
  const Window window(left, at_least(scaled(box, 1.F / factor, 1.F / factor), shortest_side_px));
  if (texture_of(window) < least_texture) return {Status::no_texture};
  const std::optional<Surface> target = BoxMatcher(rig, window, left, right, factor).find_target();
  if (!target) return {Status::hidden};
  if (target->repeats) return {Status::ambiguous};
  const SurfaceFit& fit = target->fit;
  return {Status::ok, factor * fit.disparity_px,
          std::hypot(factor * fit.sigma_px, factor * fit.shape_sigma_px, least_match_sigma_px), fit.evidence};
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

}  // namespace floret::stereo
