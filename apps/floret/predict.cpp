#include <fmt/ranges.h>

#include <map>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "runtime/detector_settings.hpp"
#include "runtime/predict/predict_sources.hpp"

namespace floret::cli {
namespace {

const Shorthands predict_shorthands =
    with_runtime({{{"conf", "X", "report scores above this; by default the weights' own"}, "predict.confidence"},
                  {{"iou", "X", "overlap that suppresses a box"}, "predict.iou"},
                  {{"tile", "N", "cut large images into overlapping tiles of this side"}, "predict.tile"},
                  {imgsz_option, "predict.imgsz"}});

std::string summary_line(const runtime::FrameResult& result, const std::vector<std::string>& names) {
  std::map<int, int> counts;
  for (const Detection& detection : result.detections) ++counts[detection.class_id];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [class_id, count] : counts) parts.push_back(fmt::format("{} {}", count, names[class_id]));
  return printable(fmt::format("{}{}: {}", result.file.string(),
                               result.frame ? fmt::format(", frame {}", *result.frame) : "",
                               parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", ")))) +
         '\n';
}

int run_predict(const Arguments& arguments) {
  if (arguments.positional.empty()) reject("give at least one image, folder or video");
  DetectorOptions options;
  assign_all(runtime::settings_of(options), arguments, predict_shorthands);
  runtime::PredictionOutput output{arguments.text("out", ""), arguments.request()};
  if (arguments.has("save") && !arguments.has("out")) reject("--save needs --out");
  if (arguments.has("save")) output.choose(arguments.text("save"));
  const std::vector<runtime::MediaFile> files =
      runtime::list_media({arguments.positional.begin(), arguments.positional.end()});

  const Detector detector(arguments.text("weights"), options);
  log_info(fmt::format("Reporting scores above {:.3f}, on {}", detector.confidence(), detector.runtime()));
  runtime::predict_sources(detector, files, output, [&](const runtime::FrameResult& result) {
    print_result(arguments, runtime::to_json(result, detector.names()), summary_line(result, detector.names()));
  });
  return 0;
}

}  // namespace

Command predict_command() {
  return {
      "predict", "find targets in images, folders and videos", "SOURCE...",
      options_with({weights_option,
                    {"out", "DIR", "a new folder for the results"},
                    {"save", "KINDS", "what goes there, of pictures,labels,scores,json; by default all but scores"}},
                   predict_shorthands),
      run_predict};
}

}  // namespace floret::cli
