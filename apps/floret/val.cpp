#include "eval/validation.hpp"
#include "metrics/summary.hpp"
#include "network_options.hpp"

namespace floret::cli {
namespace {

const Shorthands val_shorthands =
    with_runtime({{{"ap", "METHOD", "coco, or ultralytics for the figure that papers quote"}, "val.ap"},
                  {{"conf", "X", "take P, R and F1 at this confidence, not where F1 peaks"}, "val.confidence"},
                  {{"iou", "X", "overlap that suppresses a box"}, "val.iou"},
                  {{"batch", "N", "images at a time"}, "val.batch"},
                  {imgsz_option, "val.imgsz"}});

int run_val(const Arguments& arguments) {
  ValidationRequest request{arguments.text("data"), arguments.text("weights"), arguments.text("split", "val")};
  assign_all(request.settings(), arguments, val_shorthands);
  if (arguments.has("out")) create_output_folder(arguments.text("out"));

  const ValidationSummary summary = validate(request);
  Json json = to_json(summary.scores, summary.names);
  json.update({{"images", summary.images}, {"split", request.split}, {"max_detections", summary.max_detections}});
  if (arguments.has("out")) write_file(fs::path(arguments.text("out")) / "scores.json", to_text(json, 2) + '\n');
  print_result(arguments, json, to_table(summary.scores, summary.names));
  return 0;
}

const Registration val_command{{"val", "score a model on a data set", "",
                                options_with({data_option,
                                              weights_option,
                                              {"split", "NAME", "train, val (the default) or test"},
                                              {"out", "DIR", "a new folder for scores.json"}},
                                             val_shorthands),
                                run_val}};

}  // namespace
}  // namespace floret::cli
