#pragma once

// The modules that a model's settings can name. A new variant is a file that defines it and a row in one of the tables.

#include <floret/module.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace floret::nn {

using BlockTable = std::map<std::string, BlockFactory>;

BlockTable& blocks();
BlockTable& upsamplers();
BlockTable& attentions();

/// The names that the program has registered itself.
std::set<std::string>& programs_own_modules();

/// With `extra` in front, if there is one.
std::vector<std::string> names_in(const BlockTable& table, const std::string& extra = "");

}  // namespace floret::nn
