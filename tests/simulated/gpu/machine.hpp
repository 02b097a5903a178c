#pragma once

// The simulated GPU's streams, captures and graphs. Vector clocks tell which work is ordered before which.

#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "simulated/gpu/memory.hpp"
#include "simulated/gpu/simulated_gpu.hpp"

namespace floret::simulated {

/// By stream, the last of its launches that is known to come before.
using Clock = std::map<int, std::uint64_t>;

/// Work that has been given to a stream.
struct Launch {
  std::string name;
  std::vector<Access> accesses;
  std::function<void()> repeat;  ///< Does it again, at the same addresses
  Counts cost{.launches = 1};
};

struct Recording {
  struct Step {
    Launch launch;
    std::vector<std::uint64_t> generations;  ///< Of each access's block
  };

  int origin = 0, pool = 0;
  std::thread::id thread;
  std::set<int> streams;
  std::vector<Step> steps;
  bool is_open = true, is_valid = true;
  /// A capture runs its work, to learn the results' shapes, and then puts back what it overwrote.
  std::map<std::shared_ptr<Block>, std::vector<std::byte>> overwritten;
};

struct Event {
  Clock clock;
  std::shared_ptr<Recording> recording;
};

/// What CUDA and its libraries keep for each thread.
struct ThreadState {
  int stream = 0, pool = 0;
  bool has_library_handles = false;
};

ThreadState& this_thread();

class Machine {
 public:
  /// Breaks this thread's capture, if it has one, as the error would on a GPU.
  [[noreturn]] void fault(const std::string& what);

  int new_stream();
  Event record_event(int stream);
  void wait_for_event(int stream, const Event& event);
  /// The host waits.
  void synchronise(int stream, const std::string& why);

  /// Null unless this thread is capturing.
  Recording* own_recording() const;
  /// Fails if any thread is.
  void require_no_capture(const std::string& what);

  /// Before cuDNN or cuBLAS is used.
  void use_library(const std::string& name);
  /// Before a block is written for a launch.
  void will_write(const std::shared_ptr<Block>& block);
  /// After a launch's first run, on this thread's stream.
  void submit(Launch launch);
  /// For a copy to the host, which the host may not read until it has waited. In a capture it does nothing.
  void on_next_wait(std::function<void()> deliver);

  void begin_capture(int stream);
  std::shared_ptr<Recording> end_capture(int stream);
  void replay(const Recording& recording, int stream);

  Memory memory;
  Counts counts;
  FaultLog* fault_log = nullptr;
  std::int64_t free_bytes = std::int64_t{1} << 34;

 private:
  struct Stream {
    Clock clock;
    std::shared_ptr<Recording> recording;
  };

  struct Delivery {
    int stream;
    std::uint64_t tick;
    std::function<void()> deliver;
  };

  void order(const Launch& launch, int stream);
  void check_race(const Access& access, int stream, const std::string& name);
  void count(const Counts& cost);

  std::deque<Stream> streams_{1};
  Clock host_;  ///< One for all threads, since their locks cannot be seen
  std::vector<Delivery> deliveries_;
};

/// The one machine, locked while this lives.
class Locked {
 public:
  Locked();
  Machine* operator->() const;

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Whether FLORET_SIMULATED_FAULT is `kind`, or `kind`:TEXT with TEXT in `name`.
bool is_sabotaged(const std::string& kind, const std::string& name = "");

}  // namespace floret::simulated
