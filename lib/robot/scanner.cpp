#include <floret/scan.hpp>

#include "core/error.hpp"

namespace floret {

Scanner::Scanner(Locator locator, Detect detect, Camera& camera, Rail* rail, Bus* bus)
    : locator_(std::move(locator)), detect_(std::move(detect)), camera_(camera), rail_(rail), bus_(bus) {}

std::optional<ScanCycle> Scanner::run_cycle() {
  const Rig& rig = locator_.rig();
  // A stepper motor loses steps without telling, so each cycle counts from the switch again.
  if (rail_) rail_->home();
  ScanCycle cycle;
  for (const double stop_mm : rig.rail.stops_mm) {
    const long pulses = rig.rail.pulses(stop_mm);
    if (rail_) rail_->move_to(pulses);
    const std::optional<StereoPair> pair = camera_.capture();
    if (!pair && cycle.stops.empty()) return std::nullopt;
    if (!pair) reject("the frames end after {} of a cycle's {} stops", cycle.stops.size(), rig.rail.stops_mm.size());
    const StereoFrame frame = locator_.rectify(pair->left, pair->right);
    cycle.stops.push_back(locator_.locate(frame, detect_(frame.left), pulses));
    cycle.images.push_back(frame.left);
  }
  cycle.flowers = fuse(rig, cycle.stops);
  if (bus_) send(cycle.flowers);
  return cycle;
}

void Scanner::send(const std::vector<Flower>& flowers) {
  std::vector<CanFrame> frames;
  for (const Flower& flower : flowers)
    if (const Target& target = flower.target; target.ok())
      frames.push_back(encode_target(locator_.rig().can_id, target.arm_mm, target.detection.class_id, counter_++));
  for (std::size_t sent = 0; sent < frames.size(); ++sent) {
    try {
      bus_->send(frames[sent]);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{}; {} of this cycle's {} targets were sent", error.what(), sent, frames.size()));
    }
  }
}

}  // namespace floret
