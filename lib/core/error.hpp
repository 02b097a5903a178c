#pragma once

#include <floret/error.hpp>

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace floret::inline core {

/// Throws an InputError, which the command line reports with exit status 2.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

/// An error's message, without the stack trace that LibTorch adds to its own.
inline std::string_view cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.substr(0, what.find("\nException raised from"));
}

/// Runs `work`, and puts `origin`, such as a file's name, in front of any InputError that it throws.
template <class Work>
auto with_origin(std::string_view origin, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", origin, error.what());
  }
}

}  // namespace floret::inline core
