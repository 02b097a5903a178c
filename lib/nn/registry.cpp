#include "nn/registry.hpp"

#include <floret/extend.hpp>

#include "nn/blocks.hpp"
#include "nn/cbam.hpp"
#include "nn/ema_attention.hpp"
#include "nn/upsamplers.hpp"

namespace floret::nn {
namespace {

template <class Kind>
std::shared_ptr<Block> without_attention(const BlockSpec& spec) {
  return std::make_shared<Kind>(spec, nullptr);
}

template <class Kind>
std::shared_ptr<Block> with_ema(const BlockSpec& spec) {
  return std::make_shared<Kind>(
      spec, [&](int channels) { return std::make_shared<EmaAttention>(channels, spec.ema_groups); });
}

}  // namespace

BlockTable& blocks() {
  static BlockTable table{{"c2f", without_attention<C2f>},
                          {"c2f-ema", with_ema<C2f>},
                          {"c3", without_attention<C3>},
                          {"c3-ema", with_ema<C3>}};
  return table;
}

BlockTable& upsamplers() {
  static BlockTable table{{"nearest", [](const BlockSpec&) { return std::make_shared<NearestUpsample>(); }},
                          {"dysample", [](const BlockSpec& spec) { return std::make_shared<DySample>(spec.inputs); }}};
  return table;
}

BlockTable& attentions() {
  static BlockTable table{{"cbam", [](const BlockSpec& spec) { return std::make_shared<Cbam>(spec.inputs); }}};
  return table;
}

std::set<std::string>& programs_own_modules() {
  static std::set<std::string> names;
  return names;
}

std::vector<std::string> names_in(const BlockTable& table, const std::string& extra) {
  std::vector<std::string> names;
  if (!extra.empty()) names.push_back(extra);
  for (const auto& entry : table) names.push_back(entry.first);
  return names;
}

}  // namespace floret::nn

namespace floret {

void register_block(const std::string& name, nn::BlockFactory factory) {
  nn::blocks()[name] = std::move(factory);
  nn::programs_own_modules().insert(name);
}

void register_upsampler(const std::string& name, nn::BlockFactory factory) {
  nn::upsamplers()[name] = std::move(factory);
  nn::programs_own_modules().insert(name);
}

void register_attention(const std::string& name, nn::BlockFactory factory) {
  nn::attentions()[name] = std::move(factory);
  nn::programs_own_modules().insert(name);
}

}  // namespace floret
