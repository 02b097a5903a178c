#pragma once

#include <floret/fault.hpp>
#include <floret/locator.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace floret {

struct StereoPair {
  cv::Mat left, right;
  cv::Mat depth_mm;  ///< In place of the right eye, as Locator::with_depth takes it.
};

class Camera {
 public:
  virtual ~Camera() = default;
  /// Comes before a cycle's first capture, so that a recording can pass over the rest of one that broke off.
  virtual void begin_cycle() {}
  /// Raw images taken after the call began, or nothing at the end of a recording.
  virtual std::optional<StereoPair> capture() = 0;
};

/// A line to or from a rail's controller.
struct RailLine {
  double time_s = 0;  ///< Since 1970.
  bool is_answer = false;
  std::string text;
};

class Rail {
 public:
  virtual ~Rail() = default;
  /// Both return once the carriage stands still, and throw if it did not get there.
  virtual void home() = 0;
  virtual void move_to(long pulses) = 0;
  /// Halts the carriage, and makes a move that is under way throw. Scanner::cancel may call it in a signal handler.
  virtual void stop() noexcept {}
  /// Throws if anything has gone wrong since the last move.
  virtual void check() {}
  /// What was said since this was last called.
  virtual std::vector<RailLine> take_lines() { return {}; }
};

struct CanFrame {
  std::uint32_t id = 0;
  std::array<std::uint8_t, 8> data{};

  bool is_extended() const { return id > 0x7FF; }
  friend bool operator==(const CanFrame&, const CanFrame&) = default;
};

/// x, y and z as little-endian int16 in 0.1 mm, the class (255 for none) and the counter. Throws InputError for a value
/// that does not fit.
CanFrame encode_target(int can_id, const cv::Vec3d& arm_mm, int class_id, std::uint8_t counter);
/// The position that such a frame carries.
cv::Vec3d rounded_for_bus(const cv::Vec3d& arm_mm);

/// A scanner calls it from one thread at a time, but sends heartbeats from a thread of its own.
class Bus {
 public:
  virtual ~Bus() = default;
  /// Throws if the frame did not leave.
  virtual void send(const CanFrame& frame) = 0;
  /// From now on, only frames with these identifiers matter.
  virtual void listen_for(const std::vector<std::uint32_t>& /*ids*/) {}
  /// The next frame from another node, if one comes within this time.
  virtual std::optional<CanFrame> receive(double /*timeout_s*/) { return std::nullopt; }
};

/// One flower, however many stops saw it.
struct Flower {
  Target target;  ///< As one stop sees it, with the class that most views gave it.
  int stop = 0;   ///< That stop.
  int views = 1;  ///< How many stops measured it.
};

/// Merges the measured targets of each stop into flowers, ordered by the arm's x.
std::vector<Flower> fuse(const Rig& rig, const std::vector<std::vector<Target>>& stops);

struct ScanCycle {
  std::vector<cv::Mat> images;  ///< The rectified left image of each stop.
  std::vector<std::vector<Target>> stops;
  std::vector<Flower> flowers;     ///< Those whose target is ok were sent, in this order.
  std::vector<double> rail_mm;     ///< Where the images show each stop to have been.
  std::vector<std::string> notes;  ///< What was corrected, and what could not be checked.
};

/// One line of Scanner::check_rig.
struct RigCheck {
  std::string name;
  std::optional<bool> passed;  ///< Empty if it could not be tested.
  std::string detail;
};

class Recorder;

/// Visits a rig's stops, checks that the images agree with each other and with the rail, and then sends each flower
/// that is ok to the arm.
class Scanner {
 public:
  /// Returns boxes in the rectified left image that it is given.
  using Detect = std::function<std::vector<Detection>(const cv::Mat&)>;

  /// The devices must outlive the scanner. A recording needs no rail, and a trial no bus.
  Scanner(Locator locator, Detect detect, Camera& camera, Rail* rail = nullptr, Bus* bus = nullptr);
  Scanner(Scanner&&) noexcept;
  ~Scanner();

  /// Keeps the cycles to come in `recorder`, which must outlive the scanner.
  void record_to(Recorder& recorder);

  /// Nothing if the recording has ended. Nothing is sent until every stop has passed its checks; one that fails throws
  /// RigFault. Any exception stops the rail, and the next cycle starts afresh.
  std::optional<ScanCycle> run_cycle();
  /// Visits the stops and tests the rig, without detecting or sending a target.
  std::vector<RigCheck> check_rig();

  /// Stops the rail, and makes this cycle and every later one throw. Another thread or a signal handler may call it.
  void cancel() noexcept;

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace floret
