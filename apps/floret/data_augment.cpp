#include <floret/settings.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/only_positional.hpp"
#include "augment/expand.hpp"

namespace floret::cli {
namespace {

int run_data_augment(const Arguments& arguments) {
  augment::ExpandOptions options;
  SettingTable table;
  options.declare(table);
  const std::string recipe = arguments.text("recipe", "wed-yolo");
  table.apply(load_config("expansions", recipe), recipe);
  for (const std::string& assignment : arguments.all("set")) table.assign(assignment);
  options.factor = arguments.number("factor", options.factor);
  options.seed = arguments.integer("seed", options.seed);
  const fs::path data = only_positional(arguments, "a data.yaml or a data set's folder");
  const dataset::WrittenDataset written = augment::expand_dataset(data, arguments.text("out"), options);
  print_result(arguments, dataset::to_json(written), dataset::to_table(written));
  return 0;
}

}  // namespace

Command data_augment_command() {
  return {"data augment",
          "copy a data set, adding altered copies of its training images",
          "DATA",
          {{"out", "DIR", "a new or empty folder"},
           {"recipe", "R", "wed-yolo (default), msdp-net or a JSON file"},
           {"factor", "X", "training images afterwards, for each before (default: the recipe's)"},
           {"set", "KEY=VALUE", "override a setting, such as augment.noise=0; may be repeated"},
           {"seed", "N", "the same seed gives the same images (default 0)"}},
          run_data_augment};
}

}  // namespace floret::cli
