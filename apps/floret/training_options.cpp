#include "apps/floret/training_options.hpp"

#include <atomic>
#include <csignal>

namespace floret::cli {

Shorthands training_shorthands(Shorthands own) {
  own.push_back({{"epochs", "N", "passes over the training images"}, "train.epochs"});
  own.push_back({{"batch", "N", "images a step"}, "train.batch"});
  own.push_back({imgsz_option, "train.imgsz"});
  return with_runtime(std::move(own));
}

bool stop_on_signal() {
  static std::atomic<bool> has_come = false;
  [[maybe_unused]] static const bool installed = [] {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { has_come = true; });
    return true;
  }();
  return has_come;
}

}  // namespace floret::cli
