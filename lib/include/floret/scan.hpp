#pragma once

#include <floret/locator.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace floret {

struct StereoPair {
  cv::Mat left, right;
};

class Camera {
 public:
  virtual ~Camera() = default;
  /// Raw images taken after the call began, or nothing at the end of a recording.
  virtual std::optional<StereoPair> capture() = 0;
};

/// Both calls return once the carriage stands still, and throw if it did not get there.
class Rail {
 public:
  virtual ~Rail() = default;
  virtual void home() = 0;
  virtual void move_to(long pulses) = 0;
};

struct CanFrame {
  std::uint32_t id = 0;
  std::array<std::uint8_t, 8> data{};

  bool is_extended() const { return id > 0x7FF; }
};

/// x, y and z as little-endian int16 in 0.1 mm, the class (255 for none) and the counter. Throws InputError for a value
/// that does not fit.
CanFrame encode_target(int can_id, const cv::Vec3d& arm_mm, int class_id, std::uint8_t counter);
/// The position that such a frame carries.
cv::Vec3d rounded_for_bus(const cv::Vec3d& arm_mm);

class Bus {
 public:
  virtual ~Bus() = default;
  virtual void send(const CanFrame& frame) = 0;
};

/// One flower, however many stops saw it.
struct Flower {
  Target target;  ///< Its most certain measurement, with the class that most views gave it.
  int stop = 0;   ///< Where that was taken.
  int views = 1;
};

/// Merges the measured targets of each stop into flowers, ordered by the arm's x.
std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops);

struct ScanCycle {
  std::vector<cv::Mat> images;  ///< The rectified left image of each stop.
  std::vector<std::vector<Target>> stops;
  std::vector<Flower> flowers;  ///< Those whose target is ok were sent, in this order.
};

/// Visits a rig's stops, and sends each flower that is ok to the arm once a cycle.
class Scanner {
 public:
  /// Returns boxes in the rectified left image that it is given.
  using Detect = std::function<std::vector<Detection>(const cv::Mat&)>;

  /// The devices must outlive the scanner. A recording needs no rail, and a trial no bus.
  Scanner(Locator locator, Detect detect, Camera& camera, Rail* rail = nullptr, Bus* bus = nullptr);

  /// Nothing if the recording has ended. Nothing is sent until every stop has succeeded.
  std::optional<ScanCycle> run_cycle();

 private:
  void send(const std::vector<Flower>& flowers);

  Locator locator_;
  Detect detect_;
  Camera& camera_;
  Rail* rail_;
  Bus* bus_;
  std::uint8_t counter_ = 0;
};

}  // namespace floret
