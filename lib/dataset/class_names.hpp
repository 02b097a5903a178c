#pragma once

#include <string>
#include <vector>

#include "dataset/descriptor.hpp"

namespace floret::dataset {

/// Throws InputError if `name` comes from a file in a legacy code page, which the bytes cannot identify.
void require_utf8_name(std::string_view name);

/// One name a line, as in LabelImg's classes.txt.
std::vector<std::string> read_class_list(const fs::path& file);

/// The descriptor's names, else those of the class lists, else numbers up to `nc`, else none. Lists that contradict
/// each other or the descriptor are reported.
std::vector<std::string> settle_names(const Descriptor& descriptor, std::vector<fs::path> class_lists,
                                      Problems& problems);

/// "0", "1", …
std::vector<std::string> numbered_names(int count);

}  // namespace floret::dataset
