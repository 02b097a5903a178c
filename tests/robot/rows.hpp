#pragma once

#include <floret/scan.hpp>

#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_predicate.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <deque>

#include "robot/score.hpp"
#include "synth/rows.hpp"

namespace floret::test {

inline auto is_fault(Fault cause, const std::string& words) {
  return Catch::Matchers::Predicate<RigFault>(
      [=](const RigFault& fault) {
        return fault.cause() == cause && std::string(fault.what()).find(words) != std::string::npos;
      },
      std::string(to_string(cause)) + ", saying '" + words + "'");
}

struct RecordingRail : Rail {
  std::vector<long> moves;
  int stops = 0;
  void home() override { moves.push_back(0); }
  void move_to(long pulses) override { moves.push_back(pulses); }
  void stop() noexcept override { ++stops; }
};

struct RecordingBus : Bus {
  std::vector<CanFrame> frames;
  void send(const CanFrame& frame) override { frames.push_back(frame); }
};

/// The demo rig's first four stops, picking every class.
inline Rig short_rig() {
  Rig rig = Rig::load("demo");
  rig.rail.stops_mm.resize(4);
  rig.rail.settle_s = 0;
  rig.arm.reach_min_mm[1] = -200;
  rig.arm.reach_max_mm[1] = 200;
  rig.pick = {};
  rig.can.cycle_frames = false;
  return rig;
}

/// Plays photos to a scanner through one buffer, as a driver does.
class RowPlayer : public Camera {
 public:
  RowPlayer(const Rig& rig, std::vector<synth::StopPhoto> photos) : locator(rig), photos_(std::move(photos)) {}

  std::optional<StereoPair> capture() override {
    if (next_ == photos_.size()) return std::nullopt;
    photos_[next_].left.copyTo(buffer_.left);
    photos_[next_++].right.copyTo(buffer_.right);
    return buffer_;
  }

  Scanner scanner(Rail* rail = nullptr, Bus* bus = nullptr) {
    const auto true_boxes = [this](const cv::Mat&) {
      std::vector<Detection> boxes = photos_[next_ - 1].boxes;
      for (Detection& detection : boxes) detection.box = locator.rectify_box(detection.box);
      return boxes;
    };
    return {locator, true_boxes, *this, rail, bus};
  }

  const Locator locator;

 private:
  std::vector<synth::StopPhoto> photos_;
  std::size_t next_ = 0;
  StereoPair buffer_;
};

inline ScanCycle scan_row(const Rig& rig, std::vector<synth::StopPhoto> photos) {
  return RowPlayer(rig, std::move(photos)).scanner().run_cycle().value();
}

inline robot::PositionScore score_row(const Rig& rig, const ScanCycle& cycle, const synth::RowPhotos& row) {
  robot::PositionScore score;
  robot::score_cycle(rig, cycle.flowers, {true, row.flowers}, row.flowers.at(0).cycle, score);
  return score;
}

}  // namespace floret::test
