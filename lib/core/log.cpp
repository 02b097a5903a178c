#include "core/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>

namespace floret::inline core {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 30;  ///< Elsewhere than on a terminal, each stays in a log

thread_local std::string thread_prefix;

bool on_terminal() {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  return terminal;
}

void erase_bar() {
  if (on_terminal()) std::fputs("\r\x1b[K", stderr);
}

spdlog::logger& logger() {
  static const auto instance = [] {
    if (auto registered = spdlog::get("floret")) return registered;
    auto created = spdlog::stderr_logger_mt("floret");
    created->set_pattern("%v");
    return created;
  }();
  return *instance;
}

}  // namespace

void log_info(std::string_view message) {
  erase_bar();
  logger().info("{}{}", thread_prefix, message);
}

void log_warning(std::string_view message) {
  erase_bar();
  logger().warn("{}warning: {}", thread_prefix, message);
}

LogPrefix::LogPrefix(const std::string& name) : outer_(std::exchange(thread_prefix, name + ": ")) {}

LogPrefix::~LogPrefix() { thread_prefix = std::move(outer_); }

Progress::Progress(std::string title, std::size_t total, std::string unit)
    : title_(std::move(title)), unit_(std::move(unit)), total_(total) {}

Progress::~Progress() { erase_bar(); }

void Progress::advance(std::size_t count) {
  done_ += count;
  if (since_shown_.seconds() < (on_terminal() ? seconds_between_bars : seconds_between_lines) ||
      !logger().should_log(spdlog::level::info))
    return;
  since_shown_ = {};
  const double rate = done_ / since_start_.seconds();
  if (done_ > total_) {  // the total was an estimate
    total_ = done_;
  }
  const auto left = static_cast<long>((total_ - done_) / rate);
  const std::string status = fmt::format("{}/{}, {:.1f} {}/s, {}:{:02}:{:02} left", done_, total_, rate, unit_,
                                         left / 3600, left / 60 % 60, left % 60);
  if (!on_terminal()) return log_info(fmt::format("{} {}", title_, status));
  fmt::print(stderr, "\r\x1b[K{}{} [{:.<20}] {}", thread_prefix, title_, std::string(20 * done_ / total_, '#'), status);
}

}  // namespace floret::inline core
