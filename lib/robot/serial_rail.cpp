#include <floret/devices.hpp>

#include <atomic>

#include "core/log.hpp"
#include "core/text.hpp"
#include "formats/tokens.hpp"
#include "robot/clock.hpp"
#include "robot/fault.hpp"
#include "robot/serial_port.hpp"

namespace floret {
namespace {

constexpr double greeting_patience_s = 4;
constexpr int greeting_pings = 8;
/// How soon a wait notices that another thread has stopped the rail.
constexpr double stop_latency_s = 0.02;
constexpr int pings_per_watchdog = 4;
constexpr std::size_t most_kept_lines = 10'000;

/// Noise on the line while a board restarts may come before its first word.
bool is_boot_line(const std::string& line) { return line.ends_with("BOOT"); }

class SerialRail : public Rail {
 public:
  SerialRail(const std::filesystem::path& port, RailGeometry geometry)
      : name_(port.string()), geometry_(std::move(geometry)), port_(port) {
    greet();
  }

  void home() override {
    if (is_homed_) check();
    // What is left dates from before a failure that has been reported.
    while (read_line(0)) {
    }
    is_stopped_ = false;
    command("HOME", 0);
    is_homed_ = true;
  }

  void move_to(long pulses) override {
    geometry_.position_mm(pulses);
    check();
    command(fmt::format("MOVE {}", pulses), pulses);
  }

  void stop() noexcept override {
    is_stopped_ = true;
    is_homed_ = false;
    port_.write("STOP\n");
  }

  void check() override {
    if (!is_homed_) fail("its position is unknown; home it first");
    while (const auto line = read_line(0)) {
      if (line->starts_with("ERR")) fail(fmt::format("it reported '{}' after its last move", *line));
      if (is_boot_line(*line)) fail("its controller restarted after its last move");
    }
  }

  std::vector<RailLine> take_lines() override { return std::exchange(lines_, {}); }

 private:
  /// After a failure the count of pulses cannot be trusted, so nothing but homing may move the carriage.
  [[noreturn]] void fail(const std::string& cause) {
    stop();
    keep_line(false, "STOP");
    robot::withhold(Fault::rail, "the rail on {}: {}", name_, printable(cause));
  }

  void greet() {
    // An Arduino restarts when its port opens, and a Mega stays in its bootloader for as long as bytes arrive.
    const Stopwatch since_opening;
    while (const auto line = read_line(geometry_.boot_s - since_opening.seconds()))
      if (is_boot_line(*line)) break;

    const double patience_s = std::min(greeting_patience_s, geometry_.timeout_s);
    for (int ping = 0; ping < greeting_pings; ++ping) {
      write_line("PING");
      const Stopwatch since_ping;
      while (const auto line = read_line(patience_s / greeting_pings - since_ping.seconds())) {
        if (line->ends_with("PONG")) return;
        constexpr std::string_view watchdog = "WATCHDOG ";
        if (!line->starts_with(watchdog)) continue;
        if (const auto ms = formats::decimal_number(line->substr(watchdog.size()))) watchdog_s_ = *ms / 1000;
      }
    }
    fail(fmt::format("no answer to PING in {} s; if its bootloader is slow, raise rail.boot_s", patience_s));
  }

  void command(const std::string& text, long expected_pulses) {
    write_line(text);
    Stopwatch since_ping;
    Stopwatch since_answer;
    for (const Stopwatch waited; waited.seconds() < geometry_.timeout_s;) {
      const auto line = read_line(stop_latency_s);
      if (is_stopped_) fail(fmt::format("it was stopped during '{}'", text));
      if (watchdog_s_ && since_ping.seconds() > *watchdog_s_ / pings_per_watchdog) {
        write_line("PING");
        since_ping = {};
      }
      // A Mega that restarts stays in its bootloader for these PINGs, and so never says BOOT.
      if (!line && watchdog_s_ && since_answer.seconds() > *watchdog_s_)
        fail(fmt::format("its controller fell silent during '{}', as when it has restarted or lost power", text));
      if (!line) continue;
      since_answer = {};
      if (*line == fmt::format("OK {}", expected_pulses)) return;
      if (line->starts_with("OK") || line->starts_with("ERR")) fail(fmt::format("'{}' was answered '{}'", text, *line));
      if (is_boot_line(*line)) fail(fmt::format("its controller restarted during '{}'", text));
    }
    fail(fmt::format("no answer to '{}' in {} s", text, geometry_.timeout_s));
  }

  void write_line(const std::string& text) {
    if (!port_.write(text + '\n')) fail("cannot write: " + robot::errno_text());
    keep_line(false, text);
  }

  std::optional<std::string> read_line(double timeout_s) {
    std::optional<std::string> line = port_.read_line(timeout_s);
    if (line) keep_line(true, *line);
    if (!line && port_.is_disconnected()) fail("the port was disconnected");
    return line;
  }

  void keep_line(bool is_answer, const std::string& text) {
    if (lines_.size() < most_kept_lines) lines_.push_back({robot::unix_time_s(), is_answer, text});
  }

  std::string name_;
  RailGeometry geometry_;
  robot::SerialPort port_;
  std::optional<double> watchdog_s_;  ///< The silence after which the controller halts a move, if it has said so.
  std::atomic<bool> is_homed_ = false, is_stopped_ = false;
  std::vector<RailLine> lines_;
};

}  // namespace

std::unique_ptr<Rail> open_serial_rail(const std::filesystem::path& port, const RailGeometry& geometry) {
  return std::make_unique<SerialRail>(port, geometry);
}

}  // namespace floret
