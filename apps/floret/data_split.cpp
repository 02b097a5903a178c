#include "apps/floret/commands.hpp"
#include "dataset/split/split.hpp"

namespace floret::cli {
namespace {

int run_data_split(const Arguments& arguments) {
  dataset::SplitOptions options{.group_pattern = arguments.text("group", "")};
  options.seed = arguments.integer("seed", 0);
  if (arguments.has("ratio")) options.ratio = dataset::parse_ratio(arguments.text("ratio"));
  options.allow_same_scene = arguments.has("allow-same-scene");
  const std::vector<fs::path> sources(arguments.positional.begin(), arguments.positional.end());
  const dataset::WrittenDataset written = dataset::split_dataset(sources, arguments.text("out"), options);
  print_result(arguments, dataset::to_json(written), dataset::to_table(written));
  return 0;
}

}  // namespace

Command data_split_command() {
  return {"data split",
          "copy data sets into train, val and test splits without leaks",
          "DATA...",
          {{"out", "DIR", "a new or empty folder"},
           {"ratio", "A:B[:C]", "shares of train, val and test (default 8:1:1)"},
           {"group", "REGEX", "keep images together whose file names give the same match, such as '^[^_]+'"},
           {"allow-same-scene", "", "let second shots of a scene lie in different splits, as a fixed camera needs"},
           {"seed", "N", "the same seed gives the same splits (default 0)"}},
          run_data_split};
}

}  // namespace floret::cli
