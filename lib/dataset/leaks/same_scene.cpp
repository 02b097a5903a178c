#include "dataset/leaks/same_scene.hpp"

#include <opencv2/core.hpp>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numbers>

namespace floret::dataset {
namespace {

/// One pair of unrelated descriptors in several thousand comes this close.
constexpr int most_match_distance = 16;
/// Only the closest matches are tried as the seed of a map.
constexpr int most_seeds = 12;
/// How far a match may lie from where a fitted map puts it, in working pixels. This leaves room for some parallax.
constexpr float inlier_tolerance = 4;
/// One match gives the turn and the zoom only roughly, so its map errs by this share of the distance from it.
constexpr float seed_slack = 0.2F;
/// How much an inlier's own turn, in radians, and the logarithm of its own zoom may differ from the seed's.
constexpr float turn_tolerance = 0.6F;
constexpr float zoom_tolerance = 0.4F;
/// An affine map fits any three matches, and unrelated foliage seldom gives a fourth.
constexpr std::size_t least_inliers = 6;
/// The least share of one of the two views that the other must show. Tiles that overlap at a margin stay below it.
constexpr double least_shared_view = 0.3;
/// The least share of the shared view's cells with features that must hold an inlier.
constexpr double least_confirmed_cells = 1.0 / 3;
/// A stamp or a gripper matches without moving. A camera that really stood still confirms nearly every cell in which
/// either image has features, so there this much is asked of those.
constexpr double least_confirmed_cells_if_still = 0.6;
constexpr int view_grid = 6;

struct FeatureMatch {
  cv::Point2f from;
  cv::Point2f to;
  int distance = 0;
  bool mirrored = false;  ///< y is negated before the turn.
  float turn = 0;         ///< In radians.
  float log_zoom = 0;
};

using FeatureMatches = std::vector<FeatureMatch>;

FeatureMatch match_of(const LocalFeature& a, const LocalFeature& b, int distance) {
  const bool mirrored = a.mirrored != b.mirrored;
  const int steps = mirrored ? b.turn + a.turn : b.turn - a.turn;
  return {.from = a.position,
          .to = b.position,
          .distance = distance,
          .mirrored = mirrored,
          .turn = steps * std::numbers::pi_v<float> / 128,
          .log_zoom = std::log(b.scale / a.scale)};
}

/// The features that are each other's nearest, the closest first.
FeatureMatches mutual_matches(const std::vector<LocalFeature>& a, const std::vector<LocalFeature>& b) {
  struct Nearest {
    int distance = most_match_distance + 1;
    int index = -1;
  };
  std::vector<Nearest> of_a(a.size());
  std::vector<Nearest> of_b(b.size());
  for (int i = 0; i < std::ssize(a); ++i) {
    for (int j = 0; j < std::ssize(b); ++j) {
      const int distance = descriptor_distance(a[i].descriptor, b[j].descriptor);
      if (distance > most_match_distance) continue;
      if (distance < of_a[i].distance) of_a[i] = {distance, j};
      if (distance < of_b[j].distance) of_b[j] = {distance, i};
    }
  }

  FeatureMatches matches;
  for (int i = 0; i < std::ssize(a); ++i) {
    const auto [distance, j] = of_a[i];
    if (j >= 0 && of_b[j].index == i) matches.push_back(match_of(a[i], b[j], distance));
  }
  std::ranges::stable_sort(matches, {}, &FeatureMatch::distance);
  return matches;
}

cv::Point2f mapped_by(const cv::Matx23f& map, cv::Point2f point) { return map * cv::Vec3f{point.x, point.y, 1}; }

/// The shift, turn, zoom and mirror that one match implies.
cv::Matx23f map_of_seed(const FeatureMatch& seed) {
  const float cosine = std::exp(seed.log_zoom) * std::cos(seed.turn);
  const float sine = std::exp(seed.log_zoom) * std::sin(seed.turn);
  const float y_sign = seed.mirrored ? -1 : 1;
  cv::Matx23f map{cosine, -sine * y_sign, 0, sine, cosine * y_sign, 0};
  const cv::Point2f shift = seed.to - mapped_by(map, seed.from);
  map(0, 2) = shift.x;
  map(1, 2) = shift.y;
  return map;
}

/// By least squares. Matches on one line give the zero map, which has no inliers.
cv::Matx23f fitted_map(const FeatureMatches& matches) {
  cv::Matx33d normal;
  cv::Matx32d right_side;
  for (const FeatureMatch& match : matches) {
    const cv::Matx31d from{match.from.x, match.from.y, 1};
    normal += from * from.t();
    right_side += from * cv::Matx12d{match.to.x, match.to.y};
  }
  return (normal.inv() * right_side).t();
}

struct SceneFit {
  cv::Matx23f map;
  FeatureMatches inliers;
};

/// Starts from the seed's own map, and fits it to its inliers under a shrinking tolerance.
SceneFit grow_fit(const FeatureMatch& seed, FeatureMatches matches) {
  std::erase_if(matches, [&](const FeatureMatch& match) {
    const float turn = std::remainder(match.turn - seed.turn, 2 * std::numbers::pi_v<float>);
    return match.mirrored != seed.mirrored || std::abs(turn) > turn_tolerance ||
           std::abs(match.log_zoom - seed.log_zoom) > zoom_tolerance;
  });
  SceneFit fit{.map = map_of_seed(seed)};
  for (const float slack : {seed_slack, seed_slack / 4, 0.F, 0.F}) {
    fit.inliers.clear();
    for (const FeatureMatch& match : matches) {
      const double error = cv::norm(mapped_by(fit.map, match.from) - match.to);
      if (error <= inlier_tolerance + slack * cv::norm(match.to - seed.to)) fit.inliers.push_back(match);
    }
    if (fit.inliers.size() < 3) break;
    fit.map = fitted_map(fit.inliers);
  }
  return fit;
}

bool lies_within(cv::Point2f point, cv::Size size) { return cv::Rect2f{{}, cv::Size2f{size}}.contains(point); }

/// The share of a view of size `from` that the map puts within one of size `to`.
double share_in_view(const cv::Matx23f& map, cv::Size from, cv::Size to) {
  constexpr int steps = 16;
  int inside = 0;
  for (int row = 0; row < steps; ++row) {
    for (int column = 0; column < steps; ++column) {
      const cv::Point2f point{(column + 0.5F) * from.width / steps, (row + 0.5F) * from.height / steps};
      inside += lies_within(mapped_by(map, point), to);
    }
  }
  return static_cast<double>(inside) / (steps * steps);
}

int view_cell_of(cv::Point2f point, cv::Size size) {
  const int column = std::clamp(static_cast<int>(point.x * view_grid / size.width), 0, view_grid - 1);
  const int row = std::clamp(static_cast<int>(point.y * view_grid / size.height), 0, view_grid - 1);
  return row * view_grid + column;
}

/// Whether most inliers lie at the same place in both images.
bool stands_still(const FeatureMatches& inliers) {
  const auto stays = [](const FeatureMatch& match) { return cv::norm(match.to - match.from) <= inlier_tolerance; };
  return 2 * std::ranges::count_if(inliers, stays) > std::ssize(inliers);
}

/// Whether the views overlap enough, and the inliers are spread over the part where both have features.
bool covers_shared_view(const SceneFit& fit, const LocalFeatures& a, const LocalFeatures& b) {
  const double share_of_a = share_in_view(fit.map, a.size, b.size);
  const double area_zoom = std::abs(cv::determinant(fit.map.get_minor<2, 2>(0, 0)));
  const double share_of_b = share_of_a * a.size.area() * area_zoom / b.size.area();
  if (std::max(share_of_a, share_of_b) < least_shared_view) return false;

  using Cells = std::bitset<view_grid * view_grid>;
  Cells seen_by_a;
  for (const LocalFeature& feature : a.points) {
    const cv::Point2f point = mapped_by(fit.map, feature.position);
    if (lies_within(point, b.size)) seen_by_a.set(view_cell_of(point, b.size));
  }
  Cells seen_by_b;
  for (const LocalFeature& feature : b.points) seen_by_b.set(view_cell_of(feature.position, b.size));
  Cells confirmed;
  for (const FeatureMatch& match : fit.inliers) confirmed.set(view_cell_of(match.to, b.size));
  if (stands_still(fit.inliers))
    return confirmed.count() >= least_confirmed_cells_if_still * (seen_by_a | seen_by_b).count();
  return confirmed.count() >= least_confirmed_cells * (seen_by_a & seen_by_b).count();
}

FeatureMatches reversed_matches(FeatureMatches matches) {
  for (FeatureMatch& match : matches) std::swap(match.from, match.to);
  return matches;
}

}  // namespace

bool show_same_scene(const LocalFeatures& a, const LocalFeatures& b) {
  FeatureMatches matches = mutual_matches(a.points, b.points);
  std::size_t next_seed = 0;
  for (int trial = 0; trial < most_seeds && next_seed < matches.size(); ++trial) {
    const SceneFit fit = grow_fit(matches[next_seed], matches);
    if (fit.inliers.size() < least_inliers) {
      ++next_seed;
      continue;
    }
    if (covers_shared_view(fit, a, b)) return true;
    // The grid lies on the second image, so the other order may decide otherwise.
    const FeatureMatches backwards = reversed_matches(fit.inliers);
    if (covers_shared_view({fitted_map(backwards), backwards}, b, a)) return true;
    // A stamp gives the closest matches of all, and must not use up the seeds that the scene behind it needs.
    std::erase_if(matches, [&](const FeatureMatch& match) {
      return std::ranges::find(fit.inliers, match.from, &FeatureMatch::from) != fit.inliers.end();
    });
    next_seed = 0;
  }
  return false;
}

}  // namespace floret::dataset
