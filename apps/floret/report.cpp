#include <floret/sweep.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "apps/floret/only_positional.hpp"

namespace floret::cli {
namespace {

const Shorthands report_shorthands = with_runtime({});

int run_report(const Arguments& arguments) {
  ReportOptions options{.data = arguments.text("data", ""), .retime = arguments.has("retime")};
  SettingTable table;
  options.runtime.declare(table);
  assign_all(table, arguments, report_shorthands);
  options.retime |= !assignments(arguments, report_shorthands).empty();
  const SweepReport report = report_sweep(only_positional(arguments, "a sweep's folder"), options);
  print_result(arguments, report.json, report.table);
  return 0;
}

}  // namespace

Command report_command() {
  return {"report", "write a sweep's tables as Markdown, CSV, LaTeX and HTML", "DIR",
          options_with({{"retime", "", "time the rows again, as naming a device or a precision also does"},
                        {"data", "D", "where the data set is, if it has moved; timing needs its images"}},
                       report_shorthands),
          run_report};
}

}  // namespace floret::cli
