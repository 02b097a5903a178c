#include <floret/settings.hpp>
#include <floret/train_options.hpp>

#include <fmt/ranges.h>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "eval/model_info.hpp"

namespace floret::cli {
namespace {

const Shorthands info_shorthands{{imgsz_option, "train.imgsz"}};

eval::ModelInfo gather_info(const Arguments& arguments) {
  if (arguments.has("model") == arguments.has("weights")) reject("give either --model or --weights");
  if (arguments.has("weights") && arguments.has("set"))
    reject("--set does not go with --weights, whose network is fixed");
  TrainOptions options;
  const SettingTable table = options.settings();
  if (arguments.has("model")) table.apply(load_config("models", arguments.text("model")), arguments.text("model"));
  assign_all(table, arguments, info_shorthands);
  if (arguments.has("model")) return eval::describe_model(options.model, options.input_size);
  return eval::describe_weights(arguments.text("weights"),
                                arguments.has("imgsz") ? std::optional{options.input_size} : std::nullopt);
}

int run_info(const Arguments& arguments) {
  const eval::ModelInfo info = gather_info(arguments);
  const std::string size = fmt::format("{}x{}", info.input_size.width, info.input_size.height);
  Json json = info.model.to_json();
  json.update({{"parameters", info.parameters}, {"gflops", info.gflops}, {"imgsz", size}});

  std::vector<std::vector<std::string>> rows{{"layer", "role", "type", "reads", "parameters"}};
  for (const auto& [role, type, inputs, parameters] : info.layers) {
    rows.push_back({std::to_string(rows.size() - 1), role, type,
                    inputs[0] < 0 ? "image" : fmt::format("{}", fmt::join(inputs, ", ")), std::to_string(parameters)});
  }
  const ModelConfig& model = info.model;
  std::string text = fmt::format(
      "{}\nYOLO{}: P2 head {}, backbone block {}, upsampling {}, attention {}\n"
      "{} classes, {} parameters, {:.2f} GFLOPs at {}\n",
      format_table(rows, 4), model.family, model.p2 ? "on" : "off", model.backbone_block, model.upsample,
      model.attention, model.class_count(), info.parameters, info.gflops, size);
  if (info.confidence) {
    json.update({{"names", info.names}, {"confidence", *info.confidence}});
    text += fmt::format("Classes: {}\nConfidence: {:.3f}\n", printable(fmt::format("{}", fmt::join(info.names, ", "))),
                        *info.confidence);
  }
  print_result(arguments, json, text);
  return 0;
}

}  // namespace

Command info_command() {
  return {"info", "show a model's layers, parameters and GFLOPs", "",
          options_with({model_option, weights_option}, info_shorthands), run_info};
}

}  // namespace floret::cli
