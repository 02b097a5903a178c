#include "network_options.hpp"
#include "only_positional.hpp"
#include "report/comparison_formats.hpp"
#include "sweep/sweep.hpp"

namespace floret::cli {
namespace {

const Shorthands report_shorthands = with_runtime({});

int run_report(const Arguments& arguments) {
  ReportOptions options{.data = arguments.text("data", ""), .retime = arguments.has("retime")};
  SettingTable table;
  options.runtime.declare(table);
  assign_all(table, arguments, report_shorthands);
  options.retime |= !assignments(arguments, report_shorthands).empty();
  const Comparison comparison = report_sweep(only_positional(arguments, "a sweep's folder"), options);
  print_result(arguments, to_json(comparison), to_terminal(comparison));
  return 0;
}

const Registration report_command{
    {"report", "write a sweep's tables as Markdown, CSV, LaTeX and HTML", "DIR",
     options_with({{"retime", "", "time the rows again, as naming a device or a precision also does"},
                   {"data", "D", "where the data set is, if it has moved; timing needs its images"}},
                  report_shorthands),
     run_report}};

}  // namespace
}  // namespace floret::cli
