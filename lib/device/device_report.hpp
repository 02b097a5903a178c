#pragma once

#include <floret/runtime.hpp>

#include <optional>

#include "core/json.hpp"

namespace floret::device {

/// Which path needs a check to pass. Each path also needs those of the paths before it.
enum class NeededBy { eager, plain, tuned };

struct DeviceCheck {
  std::string name;
  NeededBy needed_by = NeededBy::tuned;
  std::optional<double> error, limit;  ///< Relative to the plain form
  std::optional<double> ms, plain_ms;
  std::string failure = "it was not reached";  ///< Empty if it passed
};

/// What `floret check-device` found.
struct DeviceReport {
  std::string subject;  ///< See check_subject
  std::vector<DeviceCheck> checks;

  /// Null if all passed.
  const DeviceCheck* first_failure() const;
  /// "tuned", "plain" or "eager".
  std::string fastest_path() const;
  /// False if it may have failed only because the device was busy, so that it should not be remembered.
  bool is_conclusive() const;

  std::string to_table() const;
  Json to_json() const;
  /// Throws InputError.
  static DeviceReport read(const fs::path& file);
};

/// All that a verdict holds for: the card, its driver, this build of floret, and the number formats.
std::string check_subject(const RuntimeOptions& options);

/// A hash of the library's sources, its compilers and their flags. The build generates the definition.
const char* build_id();

}  // namespace floret::device
