#include <floret/sweep.hpp>

#include <floret/extend.hpp>

#include "report/comparison_formats.hpp"
#include "report/comparison_tables.hpp"
#include "support/shapes.hpp"
#include "support/tensors.hpp"
#include "sweep/sweep_plan.hpp"
#include "sweep/sweep_report.hpp"
#include "train/loader.hpp"
#include "train/run_setup.hpp"

namespace floret::test {
namespace {

SweepOptions tiny_sweep(const floret::TemporaryFolder& folder, const std::string& text) {
  return {.sweep = folder.write("sweep.json", text),
          .data = folder / "shapes/data.yaml",
          .folder = folder / "out",
          .settings = {"model.width=0.0625", "train.epochs=1", "train.batch=4", "train.imgsz=64"},
          .seeds = {0, 1}};
}

}  // namespace

TEST_CASE("the shipped sweeps are the papers' rows") {
  const auto settings_of = [](TrainOptions options) { return options.settings().values(); };
  const auto preset = [&](const char* model) { return settings_of(options_for(model, "", "upstream")); };
  const sweeps::SweepPlan ladder = sweeps::plan_sweep({"wed-ablation"});
  const sweeps::SweepPlan grid = sweeps::plan_sweep({"wed-grid"});
  const sweeps::SweepPlan cbam = sweeps::plan_sweep({"cbam"});
  CHECK(ladder.seeds == std::vector{0, 1, 2});
  REQUIRE(ladder.rows.size() == 5);
  CHECK(settings_of(ladder.rows[0].options) == preset("yolov8n"));
  CHECK(ladder.rows[2].switches == std::set<std::string>{"WIoU", "DySample"});
  CHECK(settings_of(ladder.rows[4].options) == preset("wed-yolo"));
  CHECK(settings_of(cbam.rows.at(1).options) == preset("c-yolov5m"));
  std::set<Json> distinct;
  for (const sweeps::PlannedRow& row : grid.rows) distinct.insert(settings_of(row.options));
  CHECK(distinct.size() == 16);
  for (const sweeps::PlannedRow& row : ladder.rows) CHECK(distinct.contains(settings_of(row.options)));
  CHECK(sweeps::plan_sweep({"box-losses"}).rows.at(2).options.loss.box == "siou");
  const sweeps::SweepPlan scales = sweeps::plan_sweep({"yolov5-scales"});
  CHECK(settings_of(scales.rows.at(4).options) == preset("yolov5x"));
  CHECK(scales.has_weighted_score);
}

TEST_CASE("for one seed, a sweep's rows get the same batches and start their shared layers alike") {
  const floret::TemporaryFolder folder;
  dataset::ImageCache cache(dataset::read_dataset(write_shapes(folder, 8, 2), {}), 1);
  std::vector<Tensor> first_batches;
  nn::TensorMap first_seen;
  std::size_t shared = 0;
  for (sweeps::PlannedRow row :
       sweeps::plan_sweep({.sweep = "wed-ablation", .settings = {"train.imgsz=64", "train.batch=4"}}).rows) {
    row.options.seed = 1;
    training::resolve_options(row.options, cache.dataset(), nullptr);
    const dataset::ImageStore& images = training::training_images(cache, row.options);
    cache.decode();
    const auto network = training::initial_network(row.options, images, nullptr).network;
    for (const auto& [name, tensor] : network->state()) {
      const auto [seen, is_new] = first_seen.emplace(network->role_name(name), tensor);
      if (is_new || seen->second.sizes() != tensor.sizes()) continue;
      CAPTURE(row.name, name);
      CHECK(seen->second.equal(tensor));
      ++shared;
    }
    const auto criterion =
        loss::make_loss(network->config(), network->head().strides(), {64, 64}, row.options.loss, at::kCPU);
    training::Loader loader(row.options, images, *criterion, {}, 0);
    const Tensor batches = at::cat({loader.next()[0], loader.next()[0], loader.next()[0]});
    first_batches.push_back(batches);
    CHECK(batches.equal(first_batches[0]));
  }
  CHECK(shared > 1200);
}

TEST_CASE("a faulty sweep is refused before any run") {
  const floret::TemporaryFolder folder;
  write_shapes(folder, 4, 2);
  const auto [rows, cause] = GENERATE(table<std::string, std::string>(
      {{R"("rows": [{"name": "a"}, {"name": "b", "set": {"loss.bxo": "siou"}}])",
        "row 'b': set: unknown setting 'loss.bxo'"},
       {R"("rows": [{"name": "a"}, {"name": "b", "set": {"model.backbone_block": "c2f-ema", "model.ema_groups": 7}}])",
        "row 'b': model.ema_groups"},
       {R"("rows": [{"name": "a"}, {"name": "b", "weights": "absent.pt"}])", "absent.pt"},
       {R"("rows": [{"name": "a"}, {"name": "a"}])", "two rows are called 'a'"},
       {R"("rows": [{"name": "a", "set": {"train.seed": 4}}])", "--seeds"},
       {R"("rows": [{"name": "a"}], "others": [{"name": "b"}])", "needs its detections on val"},
       {R"("ladders": [])", "did you mean 'ladder'"},
       {R"("grid": [{"key": "optimiser.lr", "values": [0.1, -1]}])", "optimiser.lr is -1"}}));
  CHECK_THROWS_WITH(sweep(tiny_sweep(folder, R"({"model": "yolov8n", )" + rows + "}")), ContainsSubstring(cause));
  CHECK_FALSE(fs::exists(folder / "out/a-seed0"));
}

TEST_CASE("a sweep reuses what it has, carries on past a failure, and refuses another sweep's folder") {
  const floret::TemporaryFolder folder;
  write_shapes(folder, 4, 2);
  register_box_loss("broken", [](const loss::BoxPairs&, const loss::BoxLossContext&) -> loss::BoxLossValues {
    throw std::runtime_error("a fault of the user's");
  });
  SweepOptions options = tiny_sweep(folder, R"({"model": "yolov8n", "rows": [{"name": "a"}]})");
  CHECK(sweep(options).trained == 2);
  const auto written = fs::last_write_time(folder / "out/a-seed0/best.safetensors");

  options = tiny_sweep(folder, R"({"model": "yolov8n", "rows": [{"name": "bad", "set": {"loss.box": "broken"}},
                                   {"name": "renamed"}, {"name": "a", "set": {"loss.box": "siou"}}]})");
  options.seeds = {0, 1, 2};
  options.jobs = 2;
  const SweepSummary grown = sweep(options);
  CHECK(std::tuple{grown.trained, grown.reused, grown.failures.size()} == std::tuple{4, 2, 3U});
  CHECK(fs::last_write_time(folder / "out/a-seed0/best.safetensors") == written);
  CHECK(read_json(folder / "out/a-seed0-2/config.json")["settings"]["loss"]["box"] == "siou");
  const report::Comparison comparison = sweeps::write_reports(options.folder);
  CHECK(grown.report->json == report::to_json(comparison));
  CHECK(comparison.rows[1].results.size() == 3);
  CHECK(comparison.rows[2].costs.milliseconds > 0);
  CHECK_THAT(read_file(folder / "out/report.md"), ContainsSubstring("bad, seed 2, failed: a fault of the user's"));
  loss::box_losses().erase("broken");

  options = tiny_sweep(folder, R"({"model": "yolov8n", "rows": [{"name": "a"}]})");
  options.folder = folder / "other";
  sweep(options);
  options.settings.emplace_back("train.epochs=2");
  CHECK_THROWS_WITH(sweep(options), ContainsSubstring("train.epochs is 1 there and 2 now"));
  options.settings.pop_back();
  folder.write("shapes/labels/train/0.txt", "");
  CHECK_THROWS_WITH(sweep(options), ContainsSubstring("other images or labels"));
  options.folder = folder / "shapes";
  CHECK_THROWS_WITH(sweep(options), ContainsSubstring("already holds files"));
}

TEST_CASE("a sweep passes over an unlabelled test split, and reports how each row started") {
  const floret::TemporaryFolder folder;
  write_shapes(folder, 4, 2);
  fs::copy(folder / "shapes/images/val", folder / "shapes/images/test");
  folder.write("shapes/data.yaml", "train: images/train\nval: images/val\ntest: images/test\nnames: [red, blue]\n");
  const nn::Network start({.width = 0.0625, .classes = 2});
  nn::Weights{start.config(), {"red", "blue"}, {64, 64}, 0.25, start.state()}.write(folder / "start.safetensors");
  SweepOptions options = tiny_sweep(folder, R"({"model": "yolov8n", "recipe": "field",
      "rows": [{"name": "a"}, {"name": "b", "weights": "start.safetensors"}]})");
  options.seeds = {0};
  CHECK(sweep(options).trained == 2);
  CHECK_THAT(read_file(folder / "out/report.md"),
             ContainsSubstring("no labelled test split") &&
                 ContainsSubstring("a was trained by the field recipe, from scratch") &&
                 ContainsSubstring("b was trained by the field recipe, with 100.0"));
}

TEST_CASE("a sweep scores on test at val's confidence, and another detector by the same rules") {
  const floret::TemporaryFolder folder;
  write_shapes(folder, 48, 24);
  for (int i = 60; i < 72; ++i)
    for (const auto& [kind, extension] : {std::pair{"images", "png"}, {"labels", "txt"}}) {
      fs::create_directories(folder / "shapes" / kind / "test");
      fs::rename(folder / fmt::format("shapes/{}/val/{}.{}", kind, i, extension),
                 folder / fmt::format("shapes/{}/test/{}.{}", kind, i, extension));
    }
  folder.write("shapes/data.yaml", "train: images/train\nval: images/val\ntest: images/test\nnames: [red, blue]\n");
  const std::string base = R"({"model": "yolov8n", "recipe": "field", "rows": [{"name": "a"}])";
  SweepOptions options = tiny_sweep(folder, base + "}");
  options.settings = {"model.width=0.125", "train.epochs=14", "train.batch=4", "train.imgsz=96", "train.val_every=7"};
  options.seeds = {0};
  sweep(options);
  const Score table = sweeps::write_reports(options.folder).rows[0].results.at(0).all;
  CHECK(table.ap50 > 0.7);

  ValidationRequest request{
      .data = options.data, .weights = folder / "out/a-seed0/best.safetensors", .out = folder / "val"};
  const double chosen_on_val = validate(request).scores.confidence;
  request.split = "test";
  request.out = folder / "test";
  const Scores on_test = validate(request).scores;
  CHECK(on_test.confidence == chosen_on_val);
  CHECK(metrics::to_json(on_test.all) == metrics::to_json(table));
  CHECK_FALSE(fs::exists(folder / "out/a-seed0/resume.safetensors"));

  folder.write("sweep.json",
               base + R"(, "others": [{"name": "b", "val": "val/detections.json", "test": "test/detections.json"}]})");
  sweep(options);
  const report::Comparison comparison = sweeps::write_reports(options.folder);
  const auto figures = report::figures_of(comparison);
  CHECK(figures[0]["ap50_small"] == on_test.sizes[0].ap50);
  CHECK(figures[1]["ap50_from_baseline"].is_number());
  CHECK(figures[1]["ap50_from_previous"].is_null());
  const Score outsider = comparison.rows.at(1).results.at(report::ComparedRow::no_seed).all;
  for (const metrics::ScoreColumn& column : metrics::score_columns)
    CHECK_THAT(outsider.*column.field, WithinAbs(table.*column.field, 1e-6));
}

}  // namespace floret::test
