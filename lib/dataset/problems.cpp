#include "dataset/problems.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace floret::dataset {

std::string Problem::text() const {
  return printable(fmt::format("{}{}: {}", file.string(), line > 0 ? fmt::format(":{}", line) : "", message));
}

void Problems::error(fs::path file, int line, std::string message) {
  problems_.push_back({true, std::move(file), line, std::move(message)});
}

void Problems::warn(fs::path file, int line, std::string message) {
  problems_.push_back({false, std::move(file), line, std::move(message)});
}

void Problems::append(const Problems& other) {
  problems_.insert(problems_.end(), other.problems_.begin(), other.problems_.end());
}

bool Problems::attempt(const fs::path& file, int line, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const InputError& failure) {
    const std::string_view what = failure.what();
    const std::string prefix = file.string() + ": ";
    error(file, line, std::string(what.substr(what.starts_with(prefix) ? prefix.size() : 0)));
    return false;
  }
}

std::size_t Problems::errors() const { return std::ranges::count(problems_, true, &Problem::is_error); }

Problems Problems::as_warnings() const {
  Problems result = *this;
  for (Problem& problem : result.problems_) problem.is_error = false;
  return result;
}

void Problems::enforce() const {
  constexpr std::size_t warnings_shown = 20;
  constexpr std::size_t errors_shown = 200;
  const auto rest = [](std::size_t count) { return fmt::format("{} more, which 'floret data check' lists", count); };
  std::size_t warnings = 0;
  std::size_t failures = 0;
  std::string list;
  for (const Problem& problem : problems_) {
    ++(problem.is_error ? failures : warnings);
    if (!problem.is_error && warnings <= warnings_shown) log_warning(problem.text());
    if (problem.is_error && failures <= errors_shown) list += "\n  " + problem.text();
  }
  if (warnings > warnings_shown) log_warning(rest(warnings - warnings_shown));
  if (failures > errors_shown) list += "\n  and " + rest(failures - errors_shown);
  if (failures > 0) reject("the data set has {} {}:{}", failures, failures == 1 ? "error" : "errors", list);
}

}  // namespace floret::dataset
