#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/error.hpp"
#include "eval/explain_sources.hpp"

namespace floret::cli {
namespace {

const Shorthands explain_shorthands = with_runtime(
    {{{"method", "M", "grad-cam, or hires-cam, which keeps small targets sharp"}, "explain.method"},
     {{"conf", "X", "explain the predictions above this; by default the weights' own"}, "explain.confidence"},
     {imgsz_option, "explain.imgsz"}});

int run_explain(const Arguments& arguments) {
  if (arguments.positional.empty()) reject("give at least one image or folder");
  const std::vector<std::string> weights = arguments.all("weights");
  if (weights.empty()) reject("--weights is required");
  eval::GradCamOptions options{.layers = arguments.all("layer"), .class_name = arguments.text("class", "")};
  assign_all(options.settings(), arguments, explain_shorthands);
  const fs::path folder = arguments.text("out");
  const std::vector<fs::path> pictures = eval::explain_sources(
      {weights.begin(), weights.end()}, options,
      runtime::list_media({arguments.positional.begin(), arguments.positional.end()}), folder, arguments.request());
  print_result(arguments, {{"pictures", pictures}},
               fmt::format("Explained {} images. See {}.\n", pictures.size(), (folder / "report.html").string()));
  return 0;
}

}  // namespace

Command explain_command() {
  return {"explain", "draw heat maps of where models find their evidence", "SOURCE...",
          options_with(
              {{"weights", "W", "a model; repeat it to set several side by side"},
               {"layer", "L", "an index or a role from 'floret info'; may be repeated; by default the head's inputs"},
               {"class", "C", "a name or a number; by default any"},
               {"out", "DIR", "a new folder for the pictures and report.html"}},
              explain_shorthands),
          run_explain};
}

}  // namespace floret::cli
