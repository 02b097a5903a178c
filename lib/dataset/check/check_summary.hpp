#pragma once

#include <string>

#include "core/json.hpp"
#include "dataset/check/check.hpp"

namespace floret::dataset {

Json to_json(const CheckReport& report);

/// Every problem and leak, then the tables, then a verdict, which so stays on the screen.
std::string to_table(const CheckReport& report);

}  // namespace floret::dataset
