#pragma once

#include <floret/fault.hpp>

#include <fmt/format.h>

namespace floret::robot {

template <class... Args>
[[noreturn]] void withhold(Fault cause, fmt::format_string<Args...> message, Args&&... args) {
  throw RigFault(cause, fmt::format(message, std::forward<Args>(args)...));
}

inline Fault fault_of(const std::exception& error) {
  const auto* fault = dynamic_cast<const RigFault*>(&error);
  return fault ? fault->cause() : Fault::other;
}

/// `other` for a name that this release does not know.
Fault fault_named(std::string_view name);

}  // namespace floret::robot
