#include <floret/export.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace floret::cli {
namespace {

const Shorthands export_shorthands{{imgsz_option, "export.imgsz"},
                                   {{"batch", "N", "onnx: the batch size; by default 1"}, "export.batch"}};

int run_export(const Arguments& arguments) {
  const std::string format = arguments.text("format");
  const std::string weights = arguments.text("weights");
  const std::string target = arguments.text("out");
  ExportOptions options{.free_size = arguments.has("dynamic"), .half = arguments.has("half")};
  if (arguments.has("dynamic")) options.batch.reset();
  assign_all(options.settings(), arguments, export_shorthands);

  Json json{{"file", target}, {"format", format}};
  std::string text;
  if (format == "onnx") {
    export_onnx(weights, target, options);
  } else if (format == "safetensors") {
    export_safetensors(weights, target, options);
  } else if (format == "int8") {
    const Int8Summary summary = export_int8(weights, arguments.text("data"), target, options);
    std::vector<std::vector<std::string>> rows{{"", "AP50", "AP50-95"}};
    for (const auto& [name, all] : {std::pair{"fp32", summary.floating.all}, {"int8", summary.int8.all}}) {
      json[name] = {{"ap50", all.ap50}, {"ap50_95", all.ap50_95}};
      rows.push_back({name, fmt::format("{:.4f}", all.ap50), fmt::format("{:.4f}", all.ap50_95)});
    }
    text = fmt::format("{}Calibrated on {} training images, and scored on val by the coco method.\n",
                       format_table(rows), summary.calibration_images);
  } else {
    reject("--format is '{}'; it must be onnx, safetensors or int8", printable(format));
  }
  json["bytes"] = fs::file_size(target);
  print_result(arguments, json,
               fmt::format("{}Wrote {} ({:.1f} MB)\n", text, printable(target), fs::file_size(target) / 1e6));
  return 0;
}

}  // namespace

Command export_command() {
  return {"export", "write a model as ONNX or safetensors, or calibrate it for int8", "",
          options_with({weights_option,
                        {"format", "F", "onnx, safetensors or int8"},
                        {"out", "FILE", "a new file"},
                        {"data", "D", "int8: the data set to calibrate and score on"},
                        {"dynamic", "", "onnx: leave the batch size, the height and the width open"},
                        {"half", "", "safetensors: store fp16"}},
                       export_shorthands),
          run_export};
}

}  // namespace floret::cli
