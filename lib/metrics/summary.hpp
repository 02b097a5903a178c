#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "metrics/scores.hpp"

namespace floret {

/// The overall scores at the top level, with `classes` as a list and `sizes` by name. Without labels a score is null.
Json to_json(const Scores& scores, const std::vector<std::string>& names);

/// A row for all classes, each class and each size, over a line that gives the AP method and the confidence.
std::string to_table(const Scores& scores, const std::vector<std::string>& names);

}  // namespace floret
