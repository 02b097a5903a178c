#pragma once

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "core/log.hpp"
#include "simulated/gpu/simulated_gpu.hpp"
#include "support/tensors.hpp"

namespace floret::test {

inline const at::Device simulated_gpu(at::kCUDA, 0);

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* outer = std::getenv(name)) outer_ = outer;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { outer_ ? setenv(name_, outer_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> outer_;
};

/// floret's messages while it lives.
class Messages {
 public:
  Messages() {
    log_info("");  // which makes the logger
    spdlog::get("floret")->sinks().push_back(std::make_shared<spdlog::sinks::ostream_sink_mt>(text_));
  }
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() { spdlog::get("floret")->sinks().pop_back(); }

  /// Since the last call.
  std::string take() { return std::exchange(text_, {}).str(); }

 private:
  std::ostringstream text_;
};

}  // namespace floret::test
