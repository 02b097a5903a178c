#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace floret::dataset {

struct Problem {
  bool is_error = false;  ///< An error stops the command; a warning says what was left out or is in doubt.
  fs::path file;
  int line = 0;  ///< From 1; 0 for the file as a whole.
  std::string message;

  /// "file:line: message", safe to print.
  std::string text() const;
};

/// Gathers a data set's problems, so that the user can fix them all in one go.
class Problems {
 public:
  void error(fs::path file, int line, std::string message);
  void warn(fs::path file, int line, std::string message);
  void append(const Problems& other);
  /// Runs `step`. If that throws InputError, records it as an error in `file` and returns false.
  bool attempt(const fs::path& file, int line, const std::function<void()>& step);

  const std::vector<Problem>& all() const { return problems_; }
  std::size_t errors() const;
  Problems as_warnings() const;
  /// Logs the warnings, then throws one InputError that lists the errors, if there are any.
  void enforce() const;

 private:
  std::vector<Problem> problems_;
};

}  // namespace floret::dataset
