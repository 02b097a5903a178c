#include "robot/score.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "stereo/rig_file.hpp"

namespace floret::robot {
namespace {

/// A flower must be found only if some stop sees this share of it.
constexpr double least_visible_share = 0.7;

double tolerance_of(const Rig& rig) { return rig.arm.tolerance_mm.value_or(stereo::default_tolerance_mm); }

bool counts(const Rig& rig, const TrueFlower& flower) {
  const auto& views = flower.views;
  return rig.picks(flower.class_id) && rig.arm.reaches(flower.arm_mm) &&
         std::ranges::all_of(views, [&](const TrueView& view) { return rig.arm.reaches(view.arm_mm); }) &&
         (views.empty() ||
          std::ranges::any_of(views, [](const TrueView& view) { return view.visible >= least_visible_share; }));
}

double share_of(double part, double whole) { return whole > 0 ? part / whole : Target::unknown; }

}  // namespace

cv::Vec3d PositionScore::mean_error_mm() const {
  cv::Vec3d mean;
  for (const cv::Vec3d& error : errors_mm)
    for (const int axis : {0, 1, 2}) mean[axis] += std::abs(error[axis]);
  return mean * share_of(1, errors_mm.size());
}

double PositionScore::within_two_sigma() const {
  int within = 0;
  for (std::size_t i = 0; i < errors_mm.size(); ++i)
    for (const int axis : {0, 1, 2}) within += std::abs(errors_mm[i][axis]) <= 2 * sigmas_mm[i][axis];
  return share_of(within, 3.0 * errors_mm.size());
}

void score_cycle(const Rig& rig, const std::vector<Flower>& flowers, const Truth& truth, int cycle,
                 PositionScore& score) {
  std::vector<const TrueFlower*> present;
  for (const TrueFlower& flower : truth.flowers) {
    if (flower.cycle != cycle) continue;
    present.push_back(&flower);
    score.flowers += counts(rig, flower);
  }
  std::set<const TrueFlower*> located;
  for (const Flower& flower : flowers) {
    if (!flower.target.ok()) continue;
    ++score.sent;
    const auto error_mm = [&](const TrueFlower* real) { return flower.target.arm_mm - real->point_mm(flower.stop); };
    const auto nearest =
        std::ranges::min_element(present, {}, [&](const auto* real) { return cv::norm(error_mm(real)); });
    const bool right = nearest != present.end() && cv::norm(error_mm(*nearest), cv::NORM_INF) <= tolerance_of(rig) &&
                       rig.picks((*nearest)->class_id) && located.insert(*nearest).second;
    score.wrong += !right;
    constexpr double flower_radius_mm = 25;  // a point farther than this from every flower is no measurement of one
    if (nearest == present.end() || !counts(rig, **nearest) || cv::norm(error_mm(*nearest)) > flower_radius_mm)
      continue;
    score.located += right;
    score.errors_mm.push_back(error_mm(*nearest));
    score.sigmas_mm.push_back(flower.target.arm_sigma_mm);
  }
}

std::vector<Flower> fixed_camera_flowers(const Rig& rig, const std::vector<std::vector<Target>>& stops) {
  const auto& stops_mm = rig.rail.stops_mm;
  const auto off_middle = [&](double stop_mm) { return std::abs(stop_mm - rig.rail.travel_mm / 2); };
  const auto middle = std::ranges::min_element(stops_mm, {}, off_middle) - stops_mm.begin();
  std::vector<std::vector<Target>> one_stop(stops.size());
  one_stop.at(middle) = stops.at(middle);
  return floret::fuse(rig, one_stop);
}

FrameScore score_frame(const Rig& rig, const std::vector<Target>& targets, const Json& truth,
                       const std::string& origin) {
  if (!truth.is_array() || truth.size() != targets.size())
    reject("{}: expected a list with one entry for each of the {} boxes", origin, targets.size());
  FrameScore score{{.flowers = static_cast<int>(targets.size())}};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Json& entry = truth[i];
    const cv::Vec3d error_mm =
        targets[i].camera_mm - json_point(entry, "camera_mm", fmt::format("{}: entry {}", origin, i + 1));
    if (!targets[i].ok()) continue;
    ++score.positions.sent;
    ++(cv::norm(error_mm, cv::NORM_INF) <= tolerance_of(rig) ? score.positions.located : score.positions.wrong);
    score.positions.errors_mm.push_back(error_mm);
    score.positions.sigmas_mm.push_back(targets[i].sigma_mm);
    if (const Json disparity = entry.value("disparity_px", Json()); disparity.is_number())
      score.disparity_errors_px.push_back(std::abs(targets[i].disparity_px - disparity.get<double>()));
  }
  std::ranges::sort(score.disparity_errors_px);
  return score;
}

Json to_json(const PositionScore& score) {
  return {{"flowers", score.flowers},
          {"located", score.located},
          {"success_rate", share_of(score.located, score.flowers)},
          {"mean_error_mm", stereo::to_json(score.mean_error_mm())},
          {"within_two_sigma", score.within_two_sigma()},
          {"sent", score.sent},
          {"wrong", score.wrong}};
}

std::string score_table(const Rig& rig, const std::vector<std::pair<std::string, PositionScore>>& scores) {
  std::vector<std::vector<std::string>> rows{{"camera", "flowers", fmt::format("within {} mm", tolerance_of(rig)), "%",
                                              "mean |dx|", "|dy|", "|dz| mm", "% in 2σ", "sent", "wrong"}};
  const auto figure = [](double value) { return std::isnan(value) ? std::string("-") : fmt::format("{:.2f}", value); };
  for (const auto& [name, score] : scores) {
    const cv::Vec3d mean = score.mean_error_mm();
    rows.push_back({name, std::to_string(score.flowers), std::to_string(score.located),
                    figure(100 * share_of(score.located, score.flowers)), figure(mean[0]), figure(mean[1]),
                    figure(mean[2]), figure(100 * score.within_two_sigma()), std::to_string(score.sent),
                    std::to_string(score.wrong)});
  }
  return format_table(rows);
}

}  // namespace floret::robot
