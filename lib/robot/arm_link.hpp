#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "robot/can_frames.hpp"

namespace floret::robot {

/// The scanner's side of its talk with the arm: whole cycles, heartbeats, and silence once another node uses one of
/// its identifiers.
class ArmLink {
 public:
  /// The arguments must outlive it.
  ArmLink(const Rig& rig, Bus& bus);

  void begin_cycle();
  void reach_stop(int stop);
  /// Sends those that are ok. Throws RigFault, saying how many were sent, unless all arrived.
  void send_cycle(const std::vector<Flower>& flowers, bool has_notes);
  /// Tells the arm at once, if it can be told.
  void end_cycle(Fault fault);
  /// Listens for a while and sends a heartbeat, where the rig has those. Throws RigFault if the bus is unfit.
  void test();

 private:
  void send_heartbeat();
  void try_heartbeat();
  /// Reads what has come, waiting no longer than this. Returns whether it held the awaited frame.
  bool listen(double timeout_s, const std::optional<CanFrame>& awaited = {});

  const Rig& rig_;
  Bus& bus_;
  std::mutex mutex_;  ///< Guards the bus and all below.
  Health health_;
  std::uint16_t cycles_ = 0;
  std::uint8_t target_counter_ = 0, heartbeat_counter_ = 0;
  std::optional<std::uint32_t> contested_id_;
  std::condition_variable_any pause_;
  std::jthread heart_;
};

}  // namespace floret::robot
