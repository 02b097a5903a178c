#pragma once

#include <floret/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace floret {

/// Throws an InputError, which the command line reports with exit status 2.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace floret
