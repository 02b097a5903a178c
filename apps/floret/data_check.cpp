#include "apps/floret/commands.hpp"
#include "apps/floret/number_pair.hpp"
#include "apps/floret/only_positional.hpp"
#include "core/error.hpp"
#include "dataset/check/check_summary.hpp"

namespace floret::cli {
namespace {

int run_data_check(const Arguments& arguments) {
  dataset::CheckOptions options{.out = arguments.text("out", "")};
  if (arguments.has("imgsz")) options.input = size_option(arguments, "imgsz");
  const dataset::CheckReport report =
      dataset::check_dataset(only_positional(arguments, "a data.yaml or a data set's folder"), options);
  print_result(arguments, dataset::to_json(report), dataset::to_table(report));
  const std::vector<dataset::Problem>& problems = report.problems.all();
  if (const auto first = std::ranges::find(problems, true, &dataset::Problem::is_error); first != problems.end())
    reject("error 1 of {}: {}", report.problems.errors(), first->text());
  return 0;
}

}  // namespace

Command data_check_command() {
  return {"data check",
          "count a data set's boxes and find its faults and leaks",
          "DATA",
          {{"imgsz", "N|WxH", "the input size at which boxes are measured (default 640)"},
           {"out", "DIR", "a new folder for a contact sheet and the JSON report"}},
          run_data_check};
}

}  // namespace floret::cli
