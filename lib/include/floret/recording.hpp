#pragma once

#include <floret/scan.hpp>

#include <filesystem>
#include <memory>

namespace floret {

/// Keeps what a scanner saw and heard, so that its cycles can be replayed to the same points.
class Recorder {
 public:
  /// The folder must be new or empty. The oldest cycles are deleted to keep it within the budget.
  Recorder(const std::filesystem::path& folder, const Rig& rig, const std::vector<std::string>& class_names,
           double budget_gb);
  ~Recorder();

  // Scanner calls these.
  void begin_cycle();
  void add_stop(const StereoPair& pair, long rail_pulses, double time_s, const std::vector<Detection>& detections);
  void end_cycle(const std::vector<RailLine>& rail_lines, Fault fault, const std::string& message);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A Recorder's folder, opened for a Scanner.
struct Recording {
  Rig rig;
  std::vector<std::string> class_names;
  std::unique_ptr<Camera> camera;  ///< It also throws the faults that the rail and the camera had.
  Scanner::Detect detect;          ///< Gives the boxes of the camera's last frame.

  static bool is_in(const std::filesystem::path& folder);
  static Recording open(const std::filesystem::path& folder);
};

}  // namespace floret
