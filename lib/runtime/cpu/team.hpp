#pragma once

#include <atomic>
#include <vector>

#include "runtime/cpu/aligned_bytes.hpp"

namespace floret::runtime::cpu {

/// Threads that share each layer's tasks. Each starts on its own stretch of them, so that it keeps the same rows from
/// layer to layer, and then helps the others. They are OpenMP's, which spin briefly between layers and then sleep.
class Team {
 public:
  Team(int threads, std::size_t scratch_bytes);

  int threads() const { return static_cast<int>(cursors_.size()); }

  /// Calls `work(task, scratch)` for each task below `tasks`. The scratch memory is the calling thread's own.
  template <class Work>
  void run(int tasks, const Work& work) {
    const auto call = [](const void* context, int task, std::byte* scratch) {
      (*static_cast<const Work*>(context))(task, scratch);
    };
    share(tasks, call, &work);
  }

 private:
  struct alignas(cache_line_bytes) Cursor {
    std::atomic<int> next;
    int end;
  };

  void share(int tasks, void (*call)(const void*, int, std::byte*), const void* context);

  std::vector<Cursor> cursors_;
  std::size_t scratch_bytes_;
  AlignedBytes scratch_;
};

/// One a core, unless OMP_NUM_THREADS says otherwise.
int default_threads();

}  // namespace floret::runtime::cpu
