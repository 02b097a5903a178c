#include "robot/fusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "robot/flower_views.hpp"

namespace floret::robot {
namespace {

/// Views this many radii apart are of one flower: two that touch have their centres two radii apart.
constexpr double same_flower_radii = 1.3;
/// A flower's centre lies this many radii behind its surface: 0 for a disc and 1 for a ball.
constexpr double centre_depth_radii = 0.6;
constexpr double centre_depth_sigma_radii = 0.25;
/// Two views that differ by more on an axis did not see the flower in the same place.
constexpr double most_view_sigmas = 4.5;
/// A view whose σ is this many times the best one's is clearly worse.
constexpr double worse_view_ratio = 1.3;
/// A swing reaches this many times its standard deviation on one axis, with room for that being underestimated.
constexpr double swing_sigmas = 3;
/// A few poor boxes must not pass for wind, so more views must disagree than chance explains, by this margin.
constexpr double sway_evidence_sigmas = 1.5;
/// A pair of views is poor if its variance is this many times the lower quartile of them all.
constexpr double poor_pair_ratio = 3;
/// A poor match that no other view confirms is often a leaf in front of the flower, so it needs this margin.
constexpr double lone_view_sigmas = 2.3;

// The risk that a box is over half a flower, in tolerances. These were fitted together with the views' doubts.
constexpr double most_risk = 0.5;
/// What a view risks beyond its own doubt, if no other confirms it.
constexpr double lone_view_risk = 0.1;
/// A half-hidden flower looks odd from the next stop too, and elsewhere. This much of each is added to the risk.
constexpr double other_view_weight = 0.3;
/// Beyond these, the other view is simply a bad one and says no more about the best.
constexpr double most_other_doubt = 0.35;
constexpr double most_other_distance = 0.7;

/// Another view of a flower less its first, once both are moved to the flower's centre.
struct ViewDifference {
  cv::Vec3d mm, variance;
};

/// The views of one flower, the most certain first.
using Views = std::vector<FlowerView>;

std::vector<Views> group_views(std::vector<FlowerView> views) {
  std::ranges::stable_sort(views, {}, [](const FlowerView& view) { return cv::norm(view.target.arm_sigma_mm); });
  std::vector<Views> flowers;
  for (const FlowerView& view : views) {
    const auto distance_mm = [&](const Views& flower) {
      return cv::norm(flower[0].target.arm_mm - view.target.arm_mm);
    };
    const auto nearest = std::ranges::min_element(flowers, {}, distance_mm);
    const bool is_new =
        nearest == flowers.end() ||
        distance_mm(*nearest) > same_flower_radii * std::max(view.radius_mm, nearest->front().radius_mm) +
                                    2 * std::min(cv::norm(view.own_sigma_mm), view.radius_mm / 4);
    if (is_new)
      flowers.push_back({view});
    else if (std::ranges::count(*nearest, view.stop, &FlowerView::stop) == 0)  // a second box is no second view
      nearest->push_back(view);
  }
  return flowers;
}

std::vector<ViewDifference> differences_of(const Views& views) {
  const FlowerView& first = views[0];
  std::vector<ViewDifference> differences;
  for (const FlowerView& view : std::span(views).subspan(1)) {
    const cv::Vec3d parting_mm = first.radius_mm * (view.ray - first.ray);
    const cv::Vec3d shape_sigma_mm = centre_depth_sigma_radii * parting_mm;
    differences.push_back({view.target.arm_mm - first.target.arm_mm + centre_depth_radii * parting_mm,
                           view.own_sigma_mm.mul(view.own_sigma_mm) + first.own_sigma_mm.mul(first.own_sigma_mm) +
                               shape_sigma_mm.mul(shape_sigma_mm)});
  }
  return differences;
}

/// The standard deviation on each axis that the flowers' own motion must have, for their views to differ as they do.
double sway_sigma_mm(const std::vector<Views>& flowers) {
  std::vector<ViewDifference> differences;
  for (const Views& views : flowers) std::ranges::copy(differences_of(views), std::back_inserter(differences));
  if (differences.empty()) return 0;
  // Wind moves the flowers that are seen well as much as the others, whose boxes are far off more often than σ says.
  const auto variance_of = [](const ViewDifference& difference) { return cv::norm(difference.variance); };
  std::ranges::sort(differences, {}, variance_of);
  const double most_variance = poor_pair_ratio * variance_of(differences[differences.size() / 4]);
  std::erase_if(differences, [&](const ViewDifference& difference) { return variance_of(difference) > most_variance; });
  // Views err on three axes, but plants sway on two.
  constexpr double upper_tercile_of_chi_square_3 = 3.4;
  constexpr double upper_tercile_of_chi_square_2 = 2.2;
  const auto share_beyond = [&](double limit, double sway_mm) {
    const auto beyond = std::ranges::count_if(differences, [&](const ViewDifference& difference) {
      double squares = 0;
      for (const int axis : {0, 1, 2})
        squares += std::pow(difference.mm[axis], 2) / (difference.variance[axis] + 2 * sway_mm * sway_mm);
      return squares > limit;
    });
    return static_cast<double>(beyond) / differences.size();
  };
  constexpr double third = 1.0 / 3;
  const double chance_share = sway_evidence_sigmas * std::sqrt(third * (1 - third) / differences.size());
  if (share_beyond(upper_tercile_of_chi_square_3, 0) <= third + chance_share) return 0;
  constexpr double step_mm = 0.1;
  int steps = 0;
  while (share_beyond(upper_tercile_of_chi_square_2, steps * step_mm) > third) ++steps;
  return steps * step_mm;
}

/// Whether any view puts the flower elsewhere. A clearly worse view is outvoted by one that confirms it.
bool has_moved(const Views& views, double sway_mm, double tolerance_mm) {
  const std::vector<ViewDifference> differences = differences_of(views);
  const auto disagrees = [&](const ViewDifference& difference) {
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
      const double sigma_mm = std::sqrt(difference.variance[axis] + 2 * sway_mm * sway_mm);
      return std::abs(difference.mm[axis]) > std::max(tolerance_mm, most_view_sigmas * sigma_mm);
    });
  };
  const bool is_confirmed = !std::ranges::all_of(differences, disagrees);
  for (std::size_t i = 0; i < differences.size(); ++i) {
    const bool is_worse = cv::norm(views[i + 1].own_sigma_mm) > worse_view_ratio * cv::norm(views[0].own_sigma_mm);
    if (disagrees(differences[i]) && !(is_confirmed && is_worse)) return true;
  }
  return false;
}

bool is_trusted(const Views& views, double tolerance_mm) {
  const FlowerView& best = views[0];
  const double own_risk = best.doubt_mm / tolerance_mm;
  if (views.size() == 1)
    return own_risk + lone_view_risk <= most_risk &&
           lone_view_sigmas * cv::norm(best.own_sigma_mm, cv::NORM_INF) <= tolerance_mm;
  const double other_doubt = std::min(views[1].doubt_mm / tolerance_mm, most_other_doubt);
  double other_distance = most_other_distance;
  for (const ViewDifference& difference : differences_of(views))
    other_distance = std::min(other_distance, cv::norm(difference.mm) / tolerance_mm);
  return own_risk + other_view_weight * (other_doubt + other_distance) <= most_risk;
}

int voted_class(const Views& views) {
  std::map<int, double> votes;
  for (const FlowerView& view : views) votes[view.target.detection.class_id] += view.target.detection.score;
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

// Views of a round flower meet its surface at different points, so their mean lies inside it and is no better than the
// best one. The other views only confirm it and vote on its class.
Flower flower_of(const Rig& rig, const Views& views, double sway_mm) {
  Flower flower{views[0].target, views[0].stop, static_cast<int>(views.size())};
  Target& target = flower.target;
  target.detection.class_id = voted_class(views);
  add_sigma(target, cv::Vec3d::all(sway_mm), cv::Vec3d::all(sway_mm));
  target.status = status_for_arm(rig, target);
  const std::optional<double> tolerance_mm = rig.arm.tolerance_mm;
  const bool is_wanted = target.ok() || target.status == Status::uncertain;
  if (!is_wanted || !tolerance_mm || rig.locate.method == "dense") return flower;
  if (swing_sigmas * sway_mm > *tolerance_mm || has_moved(views, sway_mm, *tolerance_mm))
    target.status = Status::moving;
  else if (!is_trusted(views, *tolerance_mm))
    target.status = Status::uncertain;
  return flower;
}

}  // namespace

std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops,
                         std::vector<std::string>& notes) {
  const std::vector<Views> groups = group_views(weigh_views(rig, stops));
  const double sway_mm = rig.locate.method == "dense" ? 0 : sway_sigma_mm(groups);
  if (rig.arm.tolerance_mm && swing_sigmas * sway_mm > *rig.arm.tolerance_mm)
    notes.push_back(
        fmt::format("the flowers move by about {:.1f} mm from stop to stop, as in wind or with boxes far worse than "
                    "locate.box_sigma_px; all are withheld",
                    sway_mm));
  std::vector<Flower> flowers;
  flowers.reserve(groups.size());
  for (const Views& views : groups) flowers.push_back(flower_of(rig, views, sway_mm));
  std::ranges::sort(flowers, {}, [](const Flower& flower) { return flower.target.arm_mm[0]; });
  return flowers;
}

}  // namespace floret::robot

namespace floret {

std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops) {
  std::vector<std::string> notes;
  return robot::fuse(rig, stops, notes);
}

}  // namespace floret
