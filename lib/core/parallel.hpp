#pragma once

#include <cstddef>
#include <functional>

namespace floret::inline core {

/// Calls `job(0)` … `job(count - 1)` on `threads` threads (0: one a core). If jobs throw, the exception of the lowest
/// index is rethrown, so that errors do not depend on timing.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job, int threads = 0);

}  // namespace floret::inline core
