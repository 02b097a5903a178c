#include "core/parallel.hpp"

#include <opencv2/core/utility.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace floret::inline core {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job, int threads) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        job(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    const std::size_t wanted = std::min<std::size_t>(count, threads > 0 ? threads : cv::getNumberOfCPUs());
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < wanted) helpers.emplace_back(work);
    work();
  }
  for (const auto& error : errors)
    if (error) std::rethrow_exception(error);
}

}  // namespace floret::inline core
