#include <floret/scan.hpp>

#include <algorithm>
#include <map>

namespace floret {

// Views of a round flower meet its surface at different points, so their mean lies inside it and is no better than the
// best one. The other views only identify it and vote on its class.
std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops) {
  std::vector<Flower> sightings;
  for (int stop = 0; stop < std::ssize(stops); ++stop)
    for (const Target& target : stops[stop])
      if (target.measured()) sightings.push_back({target, stop});
  std::ranges::stable_sort(sightings, {}, [](const Flower& flower) { return cv::norm(flower.target.arm_sigma_mm); });

  std::vector<Flower> flowers;
  std::vector<std::map<int, double>> votes;
  for (const Flower& sighting : sightings) {
    const Target& target = sighting.target;
    const auto distance_mm = [&](const Flower& flower) { return cv::norm(flower.target.arm_mm - target.arm_mm); };
    const double radius_mm =
        std::sqrt(target.detection.box.area()) / 2 * target.camera_mm[2] / rig.camera.left.rectified.fx;
    auto nearest = std::ranges::min_element(flowers, {}, distance_mm);
    if (nearest != flowers.end() && distance_mm(*nearest) < 1.3 * radius_mm + 2 * cv::norm(target.arm_sigma_mm)) {
      ++nearest->views;
    } else {
      nearest = flowers.insert(flowers.end(), sighting);
      votes.emplace_back();
    }
    votes[nearest - flowers.begin()][target.detection.class_id] += target.detection.score;
  }
  for (std::size_t i = 0; i < flowers.size(); ++i) {
    Target& target = flowers[i].target;
    target.detection.class_id =
        std::ranges::max_element(votes[i], {}, [](const auto& vote) { return vote.second; })->first;
    target.status = status_for_arm(rig, target);
    // A poor match that no other view confirms is often a leaf in front of the flower.
    const auto& tolerance_mm = rig.arm.tolerance_mm;
    if (target.ok() && flowers[i].views == 1 && tolerance_mm && 4 * target.sigma_mm[2] > *tolerance_mm &&
        rig.locate.method != "dense")
      target.status = Status::uncertain;
  }
  std::ranges::sort(flowers, {}, [](const Flower& flower) { return flower.target.arm_mm[0]; });
  return flowers;
}

}  // namespace floret
