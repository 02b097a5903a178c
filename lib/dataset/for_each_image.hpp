#pragma once

#include <mutex>

#include "core/log.hpp"
#include "core/parallel.hpp"

namespace floret::dataset {

/// parallel_for under a progress bar.
inline void for_each_image(std::string title, std::size_t count, const std::function<void(std::size_t)>& job) {
  Progress progress(std::move(title), count, "images");
  std::mutex progress_mutex;
  parallel_for(count, [&](std::size_t i) {
    job(i);
    const std::lock_guard lock(progress_mutex);
    progress.advance();
  });
}

}  // namespace floret::dataset
