#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"

namespace floret {

/// The names in configs/`kind`, which are compiled in.
std::vector<std::string> shipped_names(std::string_view kind);

/// The shipped config of that name, or else the JSON file at that path.
Json load_config(std::string_view kind, const std::string& name_or_file);

}  // namespace floret
