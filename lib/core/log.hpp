#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

namespace floret::inline core {

/// Messages go to stderr through the spdlog logger named "floret", which a host program may register first.
void log_info(std::string_view message);
void log_warning(std::string_view message);

/// While it lives, this thread's messages start with `name`.
class LogPrefix {
 public:
  explicit LogPrefix(const std::string& name);
  LogPrefix(const LogPrefix&) = delete;
  LogPrefix& operator=(const LogPrefix&) = delete;
  ~LogPrefix();

 private:
  std::string outer_;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A bar with rate and time left when stderr is a terminal; elsewhere a plain line every half minute.
class Progress {
 public:
  Progress(std::string title, std::size_t total, std::string unit);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Call from one thread at a time.
  void advance(std::size_t count = 1);

 private:
  std::string title_, unit_;
  std::size_t total_, done_ = 0;
  Stopwatch since_start_, since_shown_;
};

}  // namespace floret::inline core
