#include "runtime/planned_weights.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "plan/passes.hpp"
#include "plan/stored_plan.hpp"
#include "runtime/weights_file.hpp"

namespace floret::runtime {
namespace {

[[noreturn]] void refuse_without_plan(const char* kind, const std::string& file_name) {
  reject(
      "{} has no plan, which floret::edge and floret-edge need. Convert it with the full program: floret export "
      "--weights {} --format safetensors --out edge.safetensors",
      kind, printable(shell_word(file_name)));
}

Json object_in(const formats::Safetensors& file, const std::string& key) {
  Json object = parse_json(formats::text_in(file.metadata, key), "its " + key);
  if (!object.is_object()) reject("its {} is malformed", key);
  return object;
}

}  // namespace

PlannedWeights PlannedWeights::parse(std::string_view bytes, const std::string& file_name) {
  if (is_checkpoint(bytes)) refuse_without_plan("a .pt file", file_name);
  const formats::Safetensors file = formats::parse_safetensors(bytes);
  formats::require_format(file.metadata, "weights", weights_version);
  if (!file.metadata.contains("plan")) refuse_without_plan("a weights file of format version 1", file_name);
  const Json stored = object_in(file, "plan");
  if (stored.contains("foreign_modules"))
    reject("only LibTorch can run its module {}; use floret::floret, in the program that registers that module",
           printable(to_text(stored["foreign_modules"])));

  PlannedWeights weights{plan::from_stored(stored, file)};
  SettingTable table;
  declare_description(table, weights);
  Json description = object_in(file, "description");
  description.erase("model");
  table.apply(description, "its description");
  if (!weights.iou) table.apply({{"iou", stored.value("predict_iou", Json())}}, "its plan");
  if (!weights.iou) reject("its plan has no limit for suppression");
  const int classes = weights.model.head.row_length - weights.model.head.first_class;
  if (std::ssize(weights.names) != classes)
    reject("it names {} classes, but its network has {}", weights.names.size(), classes);
  plan::fuse(weights.model.plan);
  return weights;
}

}  // namespace floret::runtime
