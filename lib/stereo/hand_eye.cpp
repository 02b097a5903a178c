#include "stereo/hand_eye.hpp"

#include <opencv2/core.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/rig_file.hpp"

namespace floret::stereo {
namespace {

/// Some pair must lie at least one part in this many of the rail's travel from the others' mean, or its axis is a
/// guess.
constexpr double rail_spread_parts = 50;
/// The points' RMS distance from a plane must be well above their errors, or a mirror image fits them as well.
constexpr double least_thickness_mm = 10;
/// If the points fit one rotation to this RMS, a travel that is off by this share is the fault of the rail's settings.
constexpr double rigid_fit_mm = 10;
constexpr double most_rail_scale_error = 0.1;
/// A pair this many times the arm's tolerance from the fit was measured wrongly.
constexpr double outlier_tolerances = 3;

/// The orthogonal matrix that best takes the rows of `from` to those of `to` (Schönemann, 1966).
cv::Matx33d procrustes(const cv::Mat& from, const cv::Mat& to) {
  const cv::SVD svd(to.t() * from);
  return cv::Mat(svd.u * svd.vt);
}

cv::Vec3d centre_rows(cv::Mat& rows) {
  cv::Mat mean;
  cv::reduce(rows, mean, 0, cv::REDUCE_AVG);
  rows -= cv::repeat(mean, rows.rows, 1);
  return mean;
}

}  // namespace

HandEyeSummary calibrate_hand_eye(const Rig& rig, const std::vector<PointPair>& pairs) {
  const bool has_rail = rig.rail.travel_mm > 0;
  const int count = static_cast<int>(pairs.size());
  const int least = has_rail ? 6 : 4;
  if (count < least) reject("there are {} point pairs; at least {} are needed", count, least);
  cv::Mat camera;
  cv::Mat arm;
  cv::Mat rail;
  for (const PointPair& pair : pairs) {
    camera.push_back(cv::Mat(pair.camera_mm.t()));
    arm.push_back(cv::Mat(pair.arm_mm.t()));
    rail.push_back(with_origin(pair.origin, [&] { return rig.rail.position_mm(pair.rail_pulses); }));
  }
  const cv::Vec3d camera_mean = centre_rows(camera);
  const cv::Vec3d arm_mean = centre_rows(arm);
  const double rail_mean = cv::mean(rail)[0];
  rail -= rail_mean;
  if (has_rail && cv::norm(rail, cv::NORM_INF) < rig.rail.travel_mm / rail_spread_parts)
    reject("the pairs must come from rail positions well apart, given as rail_pulses, to show the rail's axis");

  // What the rail's position does not explain of the two sets of points is related by R alone.
  const cv::Mat rail_inverse = rail.inv(cv::DECOMP_SVD);
  const cv::Mat camera_rest = camera - rail * (rail_inverse * camera);
  const cv::Matx33d rotation = procrustes(camera_rest, arm - rail * (rail_inverse * arm));
  const double thickness_mm = cv::SVD(camera_rest, cv::SVD::NO_UV).w.at<double>(2) / std::sqrt(count);
  if (thickness_mm < least_thickness_mm)
    reject(
        "the points lie within {:.1f} mm of a plane, which cannot tell the arm's axes from their mirror image; "
        "measure some at other heights, in millimetres",
        thickness_mm);

  HandEyeSummary summary{rig.arm};
  summary.arm.arm_from_camera = rotation;
  double rail_scale = 1;
  if (has_rail) {
    const cv::Vec3d travel = cv::Mat(rail_inverse * (arm - camera * cv::Mat(rotation.t())));
    rail_scale = cv::norm(travel);
    summary.arm.rail_axis = cv::normalize(travel);
  }
  summary.arm.camera_home_mm = arm_mean - rotation * camera_mean - rail_mean * summary.arm.rail_axis;
  for (const PointPair& pair : pairs) {
    summary.residuals_mm.push_back(summary.arm.from_camera(pair.camera_mm, rig.rail.position_mm(pair.rail_pulses)) -
                                   pair.arm_mm);
    summary.rms_mm = std::hypot(summary.rms_mm, cv::norm(summary.residuals_mm.back()) / std::sqrt(count));
  }

  if (cv::norm(camera_rest * cv::Mat(rotation.t()), arm - rail * (rail_inverse * arm)) <
          rigid_fit_mm * std::sqrt(count) &&
      std::abs(rail_scale - 1) > most_rail_scale_error)
    reject("the camera moved {:.3g} times as far as the pulses say; check rail.microsteps and rail.lead_mm",
           rail_scale);
  const auto worst =
      std::ranges::max_element(summary.residuals_mm, {}, [](const cv::Vec3d& mm) { return cv::norm(mm); });
  if (!(cv::norm(*worst) <= outlier_tolerances * rig.arm.tolerance_mm.value_or(default_tolerance_mm)))
    reject("{}: this pair is {:.1f} mm from the fit (RMS {:.1f} mm); measure it again or remove it",
           pairs[worst - summary.residuals_mm.begin()].origin, cv::norm(*worst), summary.rms_mm);
  // A fit of p numbers to n values is off by about their noise times √(p/n), and the residuals lack p of the n.
  const double fitted = has_rail ? 8 : 6;
  const double values = 3.0 * count;
  const double noise_mm = summary.rms_mm * std::sqrt(count / (values - fitted));
  summary.arm.sigma_mm = noise_mm * std::sqrt(fitted / values);
  return summary;
}

}  // namespace floret::stereo
