#pragma once

#include "apps/floret/positioning.hpp"
#include "robot/score.hpp"

namespace floret::cli {

/// Prints a scan's cycles as they come, and their scores at the end. Its arguments must outlive it.
class ScanReport {
 public:
  ScanReport(const Arguments& arguments, const Rig& rig, const BoxSource& boxes);

  void add(const ScanCycle& cycle, int number);
  void add_fault(const RigFault& fault, int number);
  void finish();

 private:
  const Arguments& arguments_;
  const Rig& rig_;
  const BoxSource& boxes_;
  std::optional<robot::Truth> truth_;
  Json result_{{"cycles", Json::array()}};
  robot::PositionScore fixed_, moving_;
};

/// Returns the exit status.
int report_rig_checks(const Arguments& arguments, const std::vector<RigCheck>& checks);

}  // namespace floret::cli
