#include <floret/recording.hpp>
#include <floret/scan.hpp>

#include <fmt/ranges.h>

#include <atomic>

#include "core/error.hpp"
#include "robot/arm_link.hpp"
#include "robot/clock.hpp"
#include "robot/cycle_check.hpp"
#include "robot/fault.hpp"
#include "robot/fusion.hpp"
#include "robot/rig_check.hpp"
#include "stereo/targets.hpp"

namespace floret {
namespace {

/// Copies the images whose buffers the camera still holds and so may reuse. They are read until the cycle's end.
void own_pixels(StereoPair& pair) {
  const int own_references = pair.left.u == pair.right.u ? 2 : 1;
  const auto is_own = [&](const cv::Mat& image) {
    return image.empty() || (image.u && image.u->refcount == own_references);
  };
  if (is_own(pair.left) && is_own(pair.right)) return;
  pair.left = pair.left.clone();
  pair.right = pair.right.clone();
}

}  // namespace

class Scanner::Work {
 public:
  Work(Locator locator, Detect detect, Camera& camera, Rail* rail, Bus* bus)
      : locator_(std::move(locator)),
        detect_(std::move(detect)),
        camera_(camera),
        rail_(rail),
        check_(*locator_.camera_) {
    if (bus) arm_.emplace(rig(), *bus);
  }

  void record_to(Recorder& recorder) { recorder_ = &recorder; }

  std::optional<ScanCycle> run_cycle() {
    if (arm_) arm_->begin_cycle();
    if (recorder_) recorder_->begin_cycle();
    std::optional<ScanCycle> cycle;
    try {
      cycle = scan();
      if (cycle && arm_) arm_->send_cycle(cycle->flowers, !cycle->notes.empty());
    } catch (const std::exception& error) {
      if (rail_) rail_->stop();
      end_cycle(is_cancelled_ ? Fault::cancelled : robot::fault_of(error), error.what());
      require_not_cancelled();
      throw;
    } catch (...) {
      if (rail_) rail_->stop();
      throw;
    }
    end_cycle(Fault::none, {});
    return cycle;
  }

  std::vector<RigCheck> check_rig() {
    robot::RigTrial trial{.has_rail = rail_ != nullptr};
    try {
      const auto keep = [&](const StereoPair& pair, long) { trial.frames.push_back(frame_of(pair)); };
      if (!visit_stops(keep)) reject("there are no frames to check");
    } catch (const RigFault& fault) {
      if (rail_) rail_->stop();
      require_not_cancelled();
      trial.device_fault = fault;
    } catch (...) {
      if (rail_) rail_->stop();
      throw;
    }
    return robot::judge_rig(*locator_.camera_, trial, arm_ ? &*arm_ : nullptr);
  }

  void cancel() noexcept {
    is_cancelled_ = true;
    if (rail_) rail_->stop();
  }

 private:
  const Rig& rig() const { return locator_.rig(); }

  void require_not_cancelled() const {
    if (is_cancelled_) robot::withhold(Fault::cancelled, "the scan was cancelled");
  }

  StereoFrame frame_of(const StereoPair& pair) const {
    if (!pair.depth_mm.empty()) return locator_.with_depth(pair.left, pair.depth_mm);
    return locator_.rectify(pair.left, pair.right);
  }

  /// Returns false if the recording has ended.
  bool visit_stops(const std::function<void(const StereoPair&, long)>& visit) {
    require_not_cancelled();
    camera_.begin_cycle();
    // A stepper motor loses steps without telling, so each cycle counts from the switch again.
    if (rail_) rail_->home();
    const std::vector<double>& stops_mm = rig().rail.stops_mm;
    for (int stop = 0; stop < std::ssize(stops_mm); ++stop) {
      require_not_cancelled();
      const long pulses = rig().rail.pulses(stops_mm[stop]);
      if (rail_) {
        rail_->move_to(pulses);
        std::this_thread::sleep_for(std::chrono::duration<double>(rig().rail.settle_s));
      }
      std::optional<StereoPair> pair = camera_.capture();
      if (!pair && stop == 0) return false;
      if (!pair) reject("the frames end after {} of a cycle's {} stops", stop, stops_mm.size());
      if (arm_) arm_->reach_stop(stop);
      own_pixels(*pair);
      visit(*pair, pulses);
    }
    if (rail_) rail_->check();
    return true;
  }

  std::optional<ScanCycle> scan() {
    std::vector<StereoFrame> frames;
    std::vector<std::vector<Detection>> detections;
    check_.begin_cycle();
    const auto look = [&](const StereoPair& pair, long pulses) {
      const double time_s = robot::unix_time_s();
      frames.push_back(frame_of(pair));
      detections.push_back(detect_(frames.back().left));
      if (recorder_) recorder_->add_stop(pair, pulses, time_s, detections.back());
      check_.add_stop(frames.back(), detections.back(), rig().rail.position_mm(pulses));
    };
    if (!visit_stops(look)) return std::nullopt;

    const robot::RigFit fit = check_.finish();
    ScanCycle cycle{.notes = fit.eye_notes};
    cycle.notes.insert(cycle.notes.end(), fit.rail_notes.begin(), fit.rail_notes.end());
    if (!fit.unlinked_stops.empty() && rig().checks.motion)
      cycle.notes.push_back(
          fmt::format("the move to stop {} could not be checked, for want of a shared view with texture",
                      fmt::join(fit.unlinked_stops, ", ")));
    for (std::size_t stop = 0; stop < frames.size(); ++stop) {
      cycle.images.push_back(frames[stop].left);
      cycle.rail_mm.push_back(fit.viewpoints[stop].rail_mm);
      cycle.stops.push_back(
          stereo::locate_targets(*locator_.camera_, frames[stop], detections[stop], fit.viewpoints[stop]));
    }
    cycle.flowers = robot::fuse(rig(), cycle.stops, cycle.notes);
    if (rail_) rail_->check();
    require_not_cancelled();
    return cycle;
  }

  void end_cycle(Fault fault, const std::string& message) {
    if (arm_) arm_->end_cycle(fault);
    if (recorder_) recorder_->end_cycle(rail_ ? rail_->take_lines() : std::vector<RailLine>{}, fault, message);
  }

  Locator locator_;
  Detect detect_;
  Camera& camera_;
  Rail* rail_;
  Recorder* recorder_ = nullptr;
  robot::CycleCheck check_;
  std::optional<robot::ArmLink> arm_;
  std::atomic<bool> is_cancelled_ = false;
};

Scanner::Scanner(Locator locator, Detect detect, Camera& camera, Rail* rail, Bus* bus)
    : work_(std::make_unique<Work>(std::move(locator), std::move(detect), camera, rail, bus)) {}
Scanner::Scanner(Scanner&&) noexcept = default;
Scanner::~Scanner() = default;

void Scanner::record_to(Recorder& recorder) { work_->record_to(recorder); }
std::optional<ScanCycle> Scanner::run_cycle() { return work_->run_cycle(); }
std::vector<RigCheck> Scanner::check_rig() { return work_->check_rig(); }
void Scanner::cancel() noexcept { work_->cancel(); }

}  // namespace floret
