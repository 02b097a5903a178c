#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace floret::cli {

/// How floret spells one of Ultralytics' arguments, such as "--set optimiser.lr=" for "lr0".
std::optional<std::string> own_spelling(std::string_view ultralytics_name);

}  // namespace floret::cli
