#pragma once

// A GPU for tests on machines without one. Linking it into a program with LibTorch for the CPU makes "cuda:0" a device,
// so that floret's GPU branches and kernels run unchanged. Work is done at once on the CPU, and the simulation checks
// that a real GPU, which does it later and in parallel, would give the same.
//
// The variable FLORET_SIMULATED_FAULT breaks it on purpose, also in child processes:
//   wrong:TEXT   the kernels whose type has TEXT in its name misplace their results
//   crash:TEXT   those kernels end the process
//   graphs       no graph can be made

#include <cstdint>
#include <string>
#include <vector>

namespace floret::simulated {

/// Replayed work counts as it would if it were run directly. An ATen operator is taken to be one launch, except where
/// aten.cpp knows better.
struct Counts {
  std::int64_t launches = 0, uploads = 0, downloads = 0, waits = 0;
  std::int64_t captures = 0, replays = 0, streams = 0;
  std::int64_t uploaded_bytes = 0, downloaded_bytes = 0;
};

/// Since the last call.
Counts take_counts();

void set_free_bytes(std::int64_t bytes);

/// A fault ends the program, since floret may catch an exception and carry on. While this lives, one throws instead.
class FaultLog {
 public:
  FaultLog();
  FaultLog(const FaultLog&) = delete;
  FaultLog& operator=(const FaultLog&) = delete;
  ~FaultLog();

  /// A line for each.
  std::string text;
};

}  // namespace floret::simulated
