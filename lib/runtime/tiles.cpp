#include "runtime/tiles.hpp"

#include <algorithm>
#include <cmath>

namespace floret::runtime {
namespace {

/// A box that ends within this share of a tile's side from a seam, 2.5 px of 640, is taken to be cut by it.
constexpr float seam_margin_share = 0.004F;
/// Two tiles' boxes are one target above this overlap.
constexpr double same_target_iou = 0.5;
/// A cut box with this share of its area inside another is that target too, but ranks below any box that overlaps well.
constexpr double least_contained_share = 0.7;
constexpr double contained_agreement = 0.51;

struct Sighting {
  Detection detection;
  Box window;              ///< What its tiles cover
  std::vector<int> tiles;  ///< A target has at most one box in each
  bool is_cut = false;
};

Box box_of(const cv::Rect& rect) { return {float(rect.x), float(rect.y), float(rect.br().x), float(rect.br().y)}; }

Box hull(const Box& a, const Box& b) {
  return {std::min(a.x1, b.x1), std::min(a.y1, b.y1), std::max(a.x2, b.x2), std::max(a.y2, b.y2)};
}

/// Whether a box reaches an edge of its tile that lies inside the image.
bool reaches_seam(const Box& box, const Box& tile, const Box& image) {
  const float margin = seam_margin_share * std::max(tile.width(), tile.height());
  return (tile.x1 > image.x1 && box.x1 < tile.x1 + margin) || (tile.y1 > image.y1 && box.y1 < tile.y1 + margin) ||
         (tile.x2 < image.x2 && box.x2 > tile.x2 - margin) || (tile.y2 < image.y2 && box.y2 > tile.y2 - margin);
}

/// Above same_target_iou for the same target. Each box is compared only where both tiles could see.
double agreement(const Sighting& kept, const Sighting& other) {
  const Box& a = kept.detection.box;
  const Box& b = other.detection.box;
  const double common = clipped(a, b).area();
  if (common <= 0 || std::ranges::count(kept.tiles, other.tiles[0])) return 0;
  const double overlap = iou(clipped(a, other.window), clipped(b, kept.window));
  // A sliver's own outline is too unsure for that.
  return other.is_cut && common > least_contained_share * b.area() ? std::max(overlap, contained_agreement) : overlap;
}

}  // namespace

std::vector<cv::Rect> cut_tiles(cv::Size image, int side, double overlap) {
  const auto starts = [&](int length) {
    const int spare = std::max(length - side, 0);
    const int steps = static_cast<int>(std::ceil(spare / (side * (1 - overlap))));
    std::vector<int> places{0};
    for (std::int64_t i = 1; i <= steps; ++i) places.push_back(static_cast<int>(i * spare / steps));
    return places;
  };
  std::vector<cv::Rect> tiles;
  for (const int y : starts(image.height))
    for (const int x : starts(image.width))
      tiles.emplace_back(x, y, std::min(side, image.width), std::min(side, image.height));
  return tiles;
}

std::vector<Detection> merge_tiles(const std::vector<cv::Rect>& tiles, const std::vector<std::vector<Detection>>& found,
                                   bool agnostic) {
  const Box image = box_of(tiles.front() | tiles.back());
  std::vector<Sighting> sightings;
  for (int i = 0; i < std::ssize(tiles); ++i) {
    for (Detection detection : found[i]) {
      detection.box = shifted(detection.box, tiles[i].x, tiles[i].y);
      sightings.push_back({detection, box_of(tiles[i]), {i}, reaches_seam(detection.box, box_of(tiles[i]), image)});
    }
  }
  // Whole boxes go first, by score. Parts follow in the tiles' order, so that each touches those before it.
  std::ranges::stable_sort(sightings, {}, [](const Sighting& s) { return s.is_cut ? 1.F : -s.detection.score; });

  std::vector<Sighting> kept;
  for (const Sighting& sighting : sightings) {
    const auto fit = [&](const Sighting& other) {
      return agnostic || other.detection.class_id == sighting.detection.class_id ? agreement(other, sighting) : 0;
    };
    const auto best = std::ranges::max_element(kept, {}, fit);
    if (best == kept.end() || fit(*best) <= same_target_iou) {
      kept.push_back(sighting);
      continue;
    }
    best->tiles.push_back(sighting.tiles[0]);
    if (!best->is_cut) continue;
    best->detection.box = hull(best->detection.box, sighting.detection.box);
    best->detection.score = std::max(best->detection.score, sighting.detection.score);
    best->window = hull(best->window, sighting.window);
  }

  std::vector<Detection> merged(kept.size());
  std::ranges::transform(kept, merged.begin(), &Sighting::detection);
  std::ranges::stable_sort(merged, std::greater{}, &Detection::score);
  return merged;
}

}  // namespace floret::runtime
