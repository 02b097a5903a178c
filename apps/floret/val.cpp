#include <floret/validate.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "metrics/summary.hpp"

namespace floret::cli {
namespace {

const Shorthands val_shorthands = with_runtime(
    {{{"ap", "METHOD", "coco, or ultralytics for the figure of its newest release"}, "val.ap"},
     {{"conf", "X", "take P, R and F1 here, not where F1 peaks or, on test, at the weights' own"}, "val.confidence"},
     {{"iou", "X", "overlap that suppresses a box"}, "val.iou"},
     {{"batch", "N", "images at a time"}, "val.batch"},
     {imgsz_option, "val.imgsz"}});

int run_val(const Arguments& arguments) {
  ValidationRequest request{.data = arguments.text("data"),
                            .weights = arguments.text("weights", ""),
                            .split = arguments.text("split", "val"),
                            .detections = {arguments.text("detections", ""), arguments.text("coco-labels", "")},
                            .tags = arguments.text("tags", ""),
                            .out = arguments.text("out", "")};
  assign_all(request.settings(), arguments, val_shorthands);
  const ValidationSummary summary = validate(request);
  print_result(arguments, to_json(summary), metrics::to_table(summary.scores, summary.names, summary.tags));
  return 0;
}

}  // namespace

Command val_command() {
  return {"val", "score a model, or another detector's results, on a data set", "",
          options_with({data_option,
                        weights_option,
                        {"detections", "FILE", "score these COCO results instead of a model"},
                        {"coco-labels", "FILE", "the COCO file that defines their image and category ids"},
                        {"split", "NAME", "train, val (the default) or test"},
                        {"tags", "FILE", "a CSV table of images and their tags, by which to split the scores"},
                        {"out", "DIR", "a new folder for the scores, a page about them, and COCO files"}},
                       val_shorthands),
          run_val};
}

}  // namespace floret::cli
