#include "apps/floret/commands.hpp"
#include "apps/floret/number_pair.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "synth/photos.hpp"
#include "synth/rows.hpp"

namespace floret::cli {
namespace {

int synthesise_rows(const Arguments& arguments) {
  if (arguments.has("images") || arguments.has("imgsz"))
    reject("with --rig, --rows and the rig set the number and size");
  const fs::path folder = arguments.text("out");
  const int rows = arguments.integer("rows", 1);
  const int flowers =
      synth::write_synthetic_rows(folder, Rig::load(arguments.text("rig")), rows, arguments.integer("seed", 0));
  print_result(arguments, {{"synthetic", true}, {"rows", rows}, {"flowers", flowers}},
               fmt::format("Synthetic stereo frames: {}\nrows: {}, flowers: {}\n",
                           printable((folder / "frames").string()), rows, flowers));
  return 0;
}

int run_data_synth(const Arguments& arguments) {
  if (arguments.has("rig") || arguments.has("rows")) return synthesise_rows(arguments);
  synth::SynthOptions options;
  options.images = arguments.integer("images", options.images);
  options.seed = arguments.integer("seed", options.seed);
  if (arguments.has("imgsz")) options.size = size_option(arguments, "imgsz");
  const fs::path folder = arguments.text("out");

  Json result{{"synthetic", true}, {"data", (folder / "data.yaml").string()}};
  std::vector<std::vector<std::string>> rows{{"split", "images", "boxes"}};
  const auto counts = synth::write_synthetic_dataset(folder, options);
  for (const char* split : {"train", "val", "test"}) {
    const synth::SynthCounts& count = counts.at(split);
    result["splits"][split] = {{"images", count.images}, {"boxes", count.boxes}};
    rows.push_back({split, std::to_string(count.images), std::to_string(count.boxes)});
  }
  print_result(arguments, result,
               "Synthetic safflower: " + printable((folder / "data.yaml").string()) + "\n" + format_table(rows));
  return 0;
}

}  // namespace

Command data_synth_command() {
  return {"data synth",
          "render a synthetic safflower data set",
          "",
          {{"out", "DIR", "a new or empty folder"},
           {"images", "N", "images in all, split 8 : 1 : 1 (default 600)"},
           {"imgsz", "N|WxH", "image size (default 160)"},
           {"rig", "RIG", "render stereo frames for this rig to scan instead"},
           {"rows", "N", "with --rig: scan cycles (default 1)"},
           {"seed", "N", "the same seed gives the same set (default 0)"}},
          run_data_synth};
}

}  // namespace floret::cli
