#include "command.hpp"
#include "data/split.hpp"
#include "only_positional.hpp"

namespace floret::cli {
namespace {

int run_data_split(const Arguments& arguments) {
  SplitOptions options{.group_pattern = arguments.text("group", "")};
  options.seed = arguments.integer("seed", 0);
  if (arguments.has("ratio")) options.ratio = parse_ratio(arguments.text("ratio"));
  const fs::path data = only_positional(arguments, "a data.yaml or a data set's folder");
  const WrittenDataset written = split_dataset(data, arguments.text("out"), options);
  print_result(arguments, to_json(written), to_table(written));
  return 0;
}

const Registration data_split_command{
    {"data split",
     "copy a data set into train, val and test splits without leaks",
     "DATA",
     {{"out", "DIR", "a new or empty folder"},
      {"ratio", "A:B[:C]", "shares of train, val and test (default 8:1:1)"},
      {"group", "REGEX", "keep images together whose file names give the same match, such as '^[^_]+'"},
      {"seed", "N", "the same seed gives the same splits (default 0)"}},
     run_data_split}};

}  // namespace
}  // namespace floret::cli
