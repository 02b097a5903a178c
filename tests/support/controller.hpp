#pragma once

#include <catch2/catch_test_macros.hpp>
#include <fcntl.h>

#include <functional>
#include <mutex>
#include <thread>

#include "core/files.hpp"
#include "robot/file_descriptor.hpp"

namespace floret::test {

inline std::string obedient_answer(const std::string& line) {
  if (line == "PING") return "PONG\r\n";
  if (line == "HOME") return "OK 0\r\n";
  return line.starts_with("MOVE ") ? "# moving\r\nOK " + line.substr(5) + "\r\n" : "";
}

/// A rail controller at the other end of a pseudo-terminal.
class FakeController {
 public:
  explicit FakeController(std::function<std::string(const std::string&)> answer = obedient_answer)
      : master_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)), answer_(std::move(answer)) {
    REQUIRE(unlockpt(master_.get()) == 0);
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  fs::path port() const { return ptsname(master_.get()); }

  /// All that has been written to it so far, but the PINGs.
  std::vector<std::string> commands() {
    const std::scoped_lock lock(mutex_);
    answer_all();
    return commands_;
  }

 private:
  void serve(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const std::scoped_lock lock(mutex_);
      answer_all();
    }
  }

  void answer_all() {
    char letter = 0;
    while (master_.becomes_readable(0) && read(master_.get(), &letter, 1) == 1) {
      if (letter != '\n') {
        line_ += letter;
        continue;
      }
      if (line_ != "PING") commands_.push_back(line_);
      const std::string reply = answer_(std::exchange(line_, ""));
      if (write(master_.get(), reply.data(), reply.size()) < 0) return;
    }
  }

  robot::FileDescriptor master_;
  std::function<std::string(const std::string&)> answer_;
  std::mutex mutex_;
  std::string line_;
  std::vector<std::string> commands_;
  std::jthread thread_;
};

}  // namespace floret::test
