#include "robot/arm_link.hpp"

#include "core/log.hpp"
#include "robot/fault.hpp"

namespace floret::robot {
namespace {

constexpr std::chrono::milliseconds heartbeat_period{500};

}  // namespace

ArmLink::ArmLink(const Rig& rig, Bus& bus) : rig_(rig), bus_(bus) {
  std::vector<std::uint32_t> ids{frame_id(rig.can_id, FrameKind::target)};
  if (rig.can.cycle_frames)
    for (const FrameKind kind :
         {FrameKind::cycle_start, FrameKind::cycle_end, FrameKind::heartbeat, FrameKind::acknowledgement})
      ids.push_back(frame_id(rig.can_id, kind));
  bus_.listen_for(ids);
  if (!rig.can.cycle_frames) return;
  heart_ = std::jthread([this](const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (pause_.wait_for(lock, stop, heartbeat_period, [&] { return stop.stop_requested(); })) return;
      try_heartbeat();
    }
  });
}

void ArmLink::begin_cycle() {
  const std::scoped_lock lock(mutex_);
  health_.state = ScanState::scanning;
  health_.cycle = cycles_++;
  health_.stop = 0;
}

void ArmLink::reach_stop(int stop) {
  const std::scoped_lock lock(mutex_);
  health_.stop = stop;
  listen(0);
}

void ArmLink::send_cycle(const std::vector<Flower>& flowers, bool has_notes) {
  const std::scoped_lock lock(mutex_);
  health_.has_notes = has_notes;
  std::vector<CanFrame> targets;
  for (const Flower& flower : flowers) {
    const Target& target = flower.target;
    if (!target.ok()) continue;
    const std::uint8_t counter = target_counter_++;
    targets.push_back(encode_target(rig_.can_id, target.arm_mm, target.detection.class_id, counter));
  }
  CanFrame end = encode_cycle_end(rig_.can_id, health_.cycle, targets);

  std::size_t sent = 0;
  try {
    listen(0);
    if (rig_.can.cycle_frames) bus_.send(encode_cycle_start(rig_.can_id, health_.cycle, targets));
    for (; sent < targets.size(); ++sent) {
      bus_.send(targets[sent]);
      listen(0);
    }
    if (rig_.can.cycle_frames) bus_.send(end);
  } catch (const std::runtime_error& error) {
    withhold(contested_id_ ? Fault::bus_conflict : Fault::bus, "{}; {} of this cycle's {} targets were sent",
             error.what(), sent, targets.size());
  }
  end.id = frame_id(rig_.can_id, FrameKind::acknowledgement);
  if (rig_.can.ack_timeout_s && !listen(*rig_.can.ack_timeout_s, end))
    withhold(Fault::bus, "the arm did not acknowledge the cycle's {} targets in {} s", targets.size(),
             *rig_.can.ack_timeout_s);
}

void ArmLink::end_cycle(Fault fault) {
  const std::scoped_lock lock(mutex_);
  health_.state = fault == Fault::none ? ScanState::idle : ScanState::fault;
  health_.fault = fault;
  if (fault != Fault::none && rig_.can.cycle_frames) try_heartbeat();
}

void ArmLink::test() {
  constexpr double listening_s = 1;  // a CANopen node's periodic frames come more often
  const std::scoped_lock lock(mutex_);
  listen(listening_s);
  if (rig_.can.cycle_frames) send_heartbeat();
}

void ArmLink::send_heartbeat() {
  listen(0);
  const std::uint8_t counter = heartbeat_counter_++;
  bus_.send(encode_heartbeat(rig_.can_id, health_, counter));
}

void ArmLink::try_heartbeat() {
  try {
    send_heartbeat();
  } catch (const std::exception&) {
    // The arm may be switched on later. If the bus is still unfit when a cycle is sent, that reports it.
    return;
  }
}

bool ArmLink::listen(double timeout_s, const std::optional<CanFrame>& awaited) {
  const Stopwatch waited;
  while (!contested_id_) {
    const std::optional<CanFrame> frame = bus_.receive(std::max(0.0, timeout_s - waited.seconds()));
    if (!frame) return false;
    if (frame == awaited) return true;
    const std::uint32_t last_own_id =
        frame_id(rig_.can_id, rig_.can.cycle_frames ? FrameKind::heartbeat : FrameKind::target);
    if (frame->id >= frame_id(rig_.can_id, FrameKind::target) && frame->id <= last_own_id) contested_id_ = frame->id;
  }
  withhold(
      Fault::bus_conflict,
      "another node sends on the identifier 0x{:X}, and the arm would take its frames for floret's; choose another "
      "can_id (CANopen's nodes send on 0x181 to 0x1FF)",
      *contested_id_);
}

}  // namespace floret::robot
