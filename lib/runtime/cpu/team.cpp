#include "runtime/cpu/team.hpp"

#include <omp.h>

#include <cstdint>

namespace floret::runtime::cpu {

Team::Team(int threads, std::size_t scratch_bytes)
    : cursors_(threads), scratch_bytes_(in_whole_lines(scratch_bytes)), scratch_(threads * scratch_bytes_) {}

void Team::share(int tasks, void (*call)(const void*, int, std::byte*), const void* context) {
  const int count = threads();
  if (count == 1 || tasks <= 1) {
    for (int task = 0; task < tasks; ++task) call(context, task, scratch_.data());
    return;
  }
  for (std::int64_t thread = 0; thread < count; ++thread) {
    cursors_[thread].next.store(tasks * thread / count, std::memory_order_relaxed);
    cursors_[thread].end = tasks * (thread + 1) / count;
  }
#pragma omp parallel num_threads(count)
  {
    const int own = omp_get_thread_num();
    std::byte* scratch = scratch_.data() + own * scratch_bytes_;
    for (int turn = 0; turn < count; ++turn) {
      Cursor& cursor = cursors_[(own + turn) % count];
      while (cursor.next.load(std::memory_order_relaxed) < cursor.end) {
        const int task = cursor.next.fetch_add(1, std::memory_order_relaxed);
        if (task < cursor.end) call(context, task, scratch);
      }
    }
  }
}

int default_threads() { return omp_get_max_threads(); }

}  // namespace floret::runtime::cpu
