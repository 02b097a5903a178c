#pragma once

#include <floret/calibration.hpp>

#include <limits>
#include <string>
#include <vector>

namespace floret {

/// A stepper motor and a ball screw. Positions count from the home switch.
struct RailGeometry {
  double lead_mm = 4;
  int steps_per_turn = 200, microsteps = 1;
  double travel_mm = 0;  ///< Zero for a fixed camera.
  std::vector<double> stops_mm{0};
  double timeout_s = 60;
  double settle_s = 0.2;  ///< From the end of a move until the mount has stopped shaking.
  double boot_s = 2;      ///< From opening the port until the controller's bootloader has ended.

  /// Both throw InputError for a position outside the travel.
  double position_mm(long pulses) const;
  long pulses(double position_mm) const;
};

struct Arm {
  /// Orthogonal. Its determinant is −1 for an arm whose axes are left-handed.
  cv::Matx33d arm_from_camera = cv::Matx33d::eye();
  cv::Vec3d camera_home_mm;  ///< The left camera's centre with the rail at home.
  cv::Vec3d rail_axis{1, 0, 0};
  cv::Vec3d reach_min_mm = cv::Vec3d::all(-std::numeric_limits<double>::max());
  cv::Vec3d reach_max_mm = cv::Vec3d::all(std::numeric_limits<double>::max());
  std::optional<double> tolerance_mm;  ///< The error on one axis at which a pick fails.
  double sigma_mm = 0;                 ///< Of the hand-eye calibration, on each axis.

  cv::Vec3d camera_centre_mm(double rail_mm) const { return camera_home_mm + rail_mm * rail_axis; }
  cv::Vec3d from_camera(const cv::Vec3d& camera_mm, double rail_mm) const {
    return arm_from_camera * camera_mm + camera_centre_mm(rail_mm);
  }
  bool reaches(const cv::Vec3d& arm_mm) const;
};

struct LocateOptions {
  std::string method = "boxes";  ///< Or "dense": full-frame SGBM read at each box's centre, as in the MSDP-Net paper.
  double near_mm = 350, far_mm = 1000;
  /// Whether a target ends at its box, as a flower does. A surface that runs on beyond the box is then never the
  /// target.
  bool compact_targets = false;
  double box_sigma_px = 0.5;  ///< Of each edge of a box.
};

/// For a V4L2 camera. What is empty is left as the camera has it.
struct CaptureOptions {
  std::string format = "auto";  ///< Or "yuyv" or "mjpeg".
  std::optional<double> exposure_ms;
  std::optional<int> white_balance_k;
  std::optional<int> gain;  ///< In the camera's own units.
};

struct CanOptions {
  /// Whether to send a cycle's start and end, and heartbeats, on the identifiers after the rig's can_id.
  bool cycle_frames = false;
  std::optional<double> ack_timeout_s;  ///< How long the arm has to acknowledge a cycle; empty if it never does.
};

/// The checks of a scan that a simulated camera or an unusual scene may fail without a fault.
struct ScanChecks {
  bool frozen_frames = true;
  bool motion = true;
};

/// A stereo camera on a rail, and the arm that it guides. `Rig{calibration}` is a fixed camera whose frame is the
/// arm's.
struct Rig {
  StereoCalibration camera;
  LocateOptions locate;
  RailGeometry rail;
  Arm arm;
  std::vector<int> pick;  ///< Class ids; empty for all.
  int can_id = 0x181;
  CanOptions can;
  CaptureOptions capture;
  ScanChecks checks;

  /// Takes a shipped rig's name or a JSON file. Throws InputError, naming the key, the value and the rule.
  static Rig load(const std::string& name_or_file);
  void save(const std::filesystem::path& file) const;
  /// The same rig, for images that the camera's driver has rectified already.
  Rig for_rectified_images() const;
  /// Throws InputError if a value is out of range or contradicts another.
  void check() const;
  /// A negative id, which marks a box without a class, is always picked.
  bool picks(int class_id) const;
};

}  // namespace floret
