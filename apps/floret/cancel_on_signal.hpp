#pragma once

#include <floret/scan.hpp>

#include <array>
#include <atomic>
#include <csignal>

namespace floret::cli {

/// While it lives, a signal that would end the program stops the rail and cancels the scan. A second one ends it.
class CancelOnSignal {
 public:
  explicit CancelOnSignal(Scanner& scanner) {
    cancelled = &scanner;
    struct sigaction action{};
    action.sa_handler = [](int) { cancelled.load()->cancel(); };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (std::size_t i = 0; i < signals.size(); ++i) {
      sigaction(signals.at(i), nullptr, &before_.at(i));
      // Under nohup, a closed terminal is meant to change nothing.
      if (signals.at(i) != SIGHUP || before_.at(i).sa_handler != SIG_IGN) sigaction(signals.at(i), &action, nullptr);
    }
  }
  CancelOnSignal(const CancelOnSignal&) = delete;
  CancelOnSignal& operator=(const CancelOnSignal&) = delete;
  ~CancelOnSignal() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals.at(i), &before_.at(i), nullptr);
  }

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  static inline std::atomic<Scanner*> cancelled;

  std::array<struct sigaction, signals.size()> before_{};
};

}  // namespace floret::cli
