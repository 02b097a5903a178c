#include <floret/export.hpp>
#include <floret/train_options.hpp>

#include <fmt/format.h>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/text.hpp"
#include "eval/grad_cam.hpp"
#include "runtime/detector_settings.hpp"

namespace floret::cli {
namespace {

int run_settings(const Arguments& arguments) {
  TrainOptions training;
  ValidationRequest validation;
  DetectorOptions prediction;
  ExportOptions exporting;
  eval::GradCamOptions explaining;
  Json json = Json::object();
  std::vector<std::vector<std::string>> rows{{"setting", "default", "meaning"}};
  std::string markdown = "| Setting | Default | Values | Meaning |\n|---|---|---|---|\n";
  for (const SettingTable& table : {training.settings(), validation.settings(), runtime::settings_of(prediction),
                                    exporting.settings(), explaining.settings()}) {
    for (const Setting& setting : table.settings()) {
      if (json.contains(setting.key)) continue;
      const Json value = setting.get();
      const std::string shown = value.is_string() ? value.get<std::string>() : to_text(value);
      json[setting.key] = {{"default", value}, {"values", setting.rule}, {"help", setting.help}};
      rows.push_back({setting.key, shown, fmt::format("{} ({})", setting.help, setting.rule)});
      markdown += fmt::format("| `{}` | {} | {} | {} |\n", setting.key, shown, setting.rule, setting.help);
    }
  }
  print_result(arguments, json, arguments.has("markdown") ? markdown : format_table(rows, 3));
  return 0;
}

}  // namespace

Command settings_command() {
  return {"settings",
          "list every setting that --set takes",
          "",
          {{"markdown", "", "print a Markdown table"}},
          run_settings};
}

}  // namespace floret::cli
