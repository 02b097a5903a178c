#pragma once

// The modules that a model's settings can name. A new variant is a file that defines it and a row in one of the tables.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nn/model_config.hpp"

namespace floret::nn {

class Block;

struct BlockSpec {
  int inputs, outputs;  ///< Channels; equal for an upsampler or an attention module
  int repeats = 1;
  bool residual = false;
  int ema_groups = 0;
};

using BlockTable = std::map<std::string, std::function<std::shared_ptr<Block>(const BlockSpec&)>>;

BlockTable& blocks();
BlockTable& upsamplers();
BlockTable& attentions();

/// With `extra` in front, if there is one.
std::vector<std::string> names_in(const BlockTable& table, const std::string& extra = "");

}  // namespace floret::nn
