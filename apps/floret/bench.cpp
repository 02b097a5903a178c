#include "bench/bench.hpp"

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace floret::cli {
namespace {

const Shorthands bench_shorthands = with_runtime({});

int run_all_benches(const Arguments& arguments) {
  bench::BenchOptions options{fs::read_symlink("/proc/self/exe"), arguments.positional, arguments.text("only", ""),
                              arguments.text("data", ""), arguments.text("weights", "")};
  SettingTable table;
  options.runtime.declare(table);
  assign_all(table, arguments, bench_shorthands);

  Json json;
  TextRows rows{{"group", "case", "for each", "floor set by", "ms", "a second", "floor, ms", "over floor", "peer, ms"}};
  int status = 0;
  const auto shown = [](std::optional<double> value) {
    return value ? fmt::format("{:.{}f}", *value, *value < 100 ? 2 : 0) : "-";
  };
  json["runtime"] = bench::run_bench(options, [&](const bench::BenchResult& result) {
    const auto& [group, name, unit, time, floor, cause, peer, error] = result;
    Json& entry = json["cases"].emplace_back(Json{{"group", group}, {"name", name}, {"unit", unit}});
    log_info(fmt::format("{}, {}: {}", group, name, error.empty() ? shown(time) + " ms" : error));
    if (!error.empty()) {
      entry["error"] = error;
      status = 1;
      return rows.push_back({group, name, unit, "", "failed"});
    }
    entry["ms"] = time;
    entry["per_second"] = 1e3 / time;
    if (floor) {
      entry["floor_ms"] = *floor;
      entry["floor"] = cause;
    }
    if (peer) entry["peer_ms"] = *peer;
    rows.push_back({group, name, unit, cause, shown(time), shown(1e3 / time), shown(floor),
                    floor ? shown(time / *floor) : "-", shown(peer)});
  });
  print_result(arguments, json, fmt::format("{}{}\n", format_table(rows, 4), json["runtime"].get<std::string>()));
  return status;
}

}  // namespace

Command bench_command() {
  return {"bench", "time every feature, or some groups of them, beside their floors",
          "[train|detector|tile|val|files|export|data|locate|report|start-up]...",
          options_with({{"data", "D", "time on this set; by default a synthetic one"},
                        {"weights", "W", "time this model; by default a YOLOv8n that is trained first"},
                        {"only", "TEXT", "only the cases whose names contain this"}},
                       bench_shorthands),
          run_all_benches};
}

}  // namespace floret::cli
