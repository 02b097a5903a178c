#include <floret/export.hpp>

#include "core/error.hpp"
#include "eval/model_classes.hpp"
#include "eval/validator.hpp"
#include "export/calibration.hpp"
#include "export/onnx/writer.hpp"
#include "image/letterbox.hpp"
#include "runtime/runtime_settings.hpp"

namespace floret {
namespace {

nn::Weights weights_to_export(const fs::path& file, const fs::path& target, ExportOptions options) {
  options.settings().check();
  if (fs::exists(target)) reject("{} exists; choose a new file", target.string());
  nn::Weights weights = nn::Weights::read(file);
  weights.input_size = options.input_size.value_or(weights.input_size);
  if (target.has_parent_path()) fs::create_directories(target.parent_path());
  return weights;
}

}  // namespace

SettingTable ExportOptions::settings() {
  SettingTable table;
  image::declare_input_size(table, "export.imgsz", input_size);
  table.add("export.batch", batch, {1, 4096}, "batch size of an ONNX model; auto leaves it dynamic");
  table.add("export.free_size", free_size, "an ONNX model takes any height and width that are multiples of 32");
  table.add("export.output", output, {"ultralytics", "yolov5"}, "whose layout the output of YOLOv5's ONNX model has");
  table.add("export.half", half, "store a safetensors file's tensors in fp16");
  table.add("export.calibration_images", calibration_images, {1}, "most training images that int8 is calibrated on");
  runtime::declare_threads(table, threads);
  return table;
}

void export_onnx(const fs::path& weights, const fs::path& target, const ExportOptions& options) {
  if (options.half) reject("an ONNX model is written in fp32; its runtime chooses the precision");
  if constexpr (exporting::onnx::is_built)
    write_file(target, exporting::onnx::serialise_model(weights_to_export(weights, target, options), options));
  else
    reject("this floret was built without ONNX's library, which ONNX export needs");
}

void export_safetensors(const fs::path& weights, const fs::path& target, const ExportOptions& options) {
  nn::Weights contents = weights_to_export(weights, target, options);
  for (auto& [name, tensor] : contents.tensors) {
    if (!tensor.is_floating_point()) continue;
    tensor = tensor.to(options.half ? at::kHalf : at::kFloat);
    if (!tensor.isfinite().all().item<bool>()) reject("the tensor {} is too large for fp16", name);
  }
  contents.write(target);
}

Int8Summary export_int8(const fs::path& weights, const fs::path& data, const fs::path& target,
                        const ExportOptions& options) {
  if (options.half) reject("an int8 file holds its weights in int8, so it cannot be fp16 too");
  const device::Runtime runtime =
      device::choose_runtime({.device = "cpu", .threads = options.threads}, device::Use::inference);
  nn::Weights contents = weights_to_export(weights, target, options);
  const std::vector<dataset::Sample> samples = dataset::read_dataset(data, {"train"}).splits.at("train");
  const ValidationOptions rules{.iou = contents.iou};
  dataset::ImageCache cache(eval::with_model_classes(dataset::read_dataset(data, {"val"}), contents.names),
                            rules.cache_gb);
  const eval::Validator validator(rules, cache, "val", contents.input_size, nn::family_of(contents.model));
  cache.decode();

  Int8Summary summary{.floating = validator.run(contents, {.device = at::kCPU, .type = at::kFloat}).scores,
                      .calibration_images = std::min<int>(options.calibration_images, samples.size())};
  std::vector<fs::path> images(summary.calibration_images);
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = samples[i * samples.size() / images.size()].image;
  contents.int8_ranges = exporting::measure_ranges(contents, images);
  contents.write(target);
  const nn::Weights written = nn::Weights::read(target);
  summary.int8 = validator.run(written, runtime, eval::usable_int8_ranges(written, "auto", runtime)).scores;
  return summary;
}

}  // namespace floret
