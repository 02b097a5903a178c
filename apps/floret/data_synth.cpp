#include "command.hpp"
#include "core/text.hpp"
#include "number_pair.hpp"
#include "synth/photos.hpp"

namespace floret::cli {
namespace {

int run_data_synth(const Arguments& arguments) {
  SynthOptions options;
  options.images = arguments.integer("images", options.images);
  options.seed = arguments.integer("seed", options.seed);
  if (arguments.has("imgsz")) options.size = size_option(arguments, "imgsz");
  const fs::path folder = arguments.text("out");

  Json result{{"synthetic", true}, {"data", (folder / "data.yaml").string()}};
  std::vector<std::vector<std::string>> rows{{"split", "images", "boxes"}};
  const auto counts = write_synthetic_dataset(folder, options);
  for (const char* split : {"train", "val", "test"}) {
    const SynthCounts& count = counts.at(split);
    result["splits"][split] = {{"images", count.images}, {"boxes", count.boxes}};
    rows.push_back({split, std::to_string(count.images), std::to_string(count.boxes)});
  }
  print_result(arguments, result,
               "Synthetic safflower: " + printable((folder / "data.yaml").string()) + "\n" + format_table(rows));
  return 0;
}

const Registration data_synth_command{{"data synth",
                                       "render a synthetic safflower data set",
                                       "",
                                       {{"out", "DIR", "a new or empty folder"},
                                        {"images", "N", "images in all, split 8 : 1 : 1 (default 600)"},
                                        {"imgsz", "N|WxH", "image size (default 160)"},
                                        {"seed", "N", "the same seed gives the same set (default 0)"}},
                                       run_data_synth}};

}  // namespace
}  // namespace floret::cli
