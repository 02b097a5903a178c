#include <floret/extend.hpp>
#include <floret/train.hpp>

#include "core/parallel.hpp"
#include "support/shapes.hpp"
#include "support/tensors.hpp"
#include "train/run_setup.hpp"

namespace floret::test {
namespace {

/// Three batches an epoch, the last partial, with every augmentation and gradient accumulation.
TrainOptions tiny_run(const fs::path& data, const std::string& family) {
  TrainOptions options{.data = data.string(), .epochs = 3, .batch = 4, .input_size = {64, 64}};
  options.model = {
      .family = family, .width = 0.0625, .p2 = true, .upsample = "dysample", .attention = "cbam", .ema_groups = 2};
  options.model.backbone_block = "c2f-ema";
  options.loss.box = "wiou3";
  options.optimiser = {.warmup_epochs = 1, .warmup_min_steps = 0, .nominal_batch = 8};
  options.augment = {.close_mosaic = 1,
                     .degrees = 5,
                     .crop = 0.5,
                     .quarter_turn = 0.5,
                     .brightness = 0.5,
                     .noise = 0.5,
                     .occlusion = 0.5};
  return options;
}

struct Dropout : nn::Block {
  explicit Dropout(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return at::dropout(x, 0.3, is_training()); }
};

TrainCallbacks after_batches(int count) {
  return {.should_stop = [count]() mutable { return count-- == 0; }};
}

bool have_same_files(const fs::path& a, const fs::path& b) {
  return std::ranges::all_of(std::array{"last.safetensors", "best.safetensors", "resume.safetensors", "results.csv"},
                             [&](const char* name) { return read_file(a / name) == read_file(b / name); });
}

}  // namespace

TEST_CASE("a run gives the same bytes when resumed, with other loader threads, and when streamed", "[gpu]") {
  const std::string family = GENERATE("v8", "v5");
  const std::string path = GENERATE("plain", "tuned");
  CAPTURE(family, path);
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 10, 3), family);
  options.runtime.path = path;
  options.keep_every = 2;
  const TrainSummary whole = train(options, folder / "whole");
  CHECK(whole.epochs == 3);

  options.workers = 3;
  CHECK(train(options, folder / "broken", after_batches(4)).interrupted);
  CHECK(resume(folder / "broken", {"train.workers=0", "data.cache_gb=0"}, after_batches(2)).interrupted);
  CHECK(resume(folder / "broken", {"train.workers=1"}).scores.all.ap50 == whole.scores.all.ap50);
  CHECK(have_same_files(folder / "whole", folder / "broken"));

  resume(folder / "whole/epoch-2");
  CHECK(have_same_files(folder / "whole", folder / "whole/epoch-2"));
  CHECK(resume(folder / "whole").best_epoch == whole.best_epoch);

  options.seed = 1;
  train(options, folder / "other");
  CHECK(read_file(folder / "other/last.safetensors") != read_file(folder / "whole/last.safetensors"));
}

TEST_CASE("a module with dropout repeats, beside another run and when resumed") {
  register_attention<Dropout>("dropout");
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 10, 3), "v8");
  options.model.attention = "dropout";
  parallel_for(2, [&](std::size_t i) { train(options, folder / std::to_string(i)); }, 2);
  CHECK(have_same_files(folder / "0", folder / "1"));
  CHECK(train(options, folder / "broken", after_batches(4)).interrupted);
  resume(folder / "broken");
  CHECK(have_same_files(folder / "0", folder / "broken"));
}

TEST_CASE("weights of the other family are refused, and a weights file may be given as the model") {
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 4, 2), "v8");
  options.weights = (folder / "v5.safetensors").string();
  golden_weights("v5").write(options.weights);
  CHECK_THROWS_WITH(train(options, folder / "run"), ContainsSubstring("holds a YOLOv5, and the model is a YOLOv8"));
  const TrainOptions own = options_for(options.weights, "", "default");
  CHECK(own.weights == options.weights);
  CHECK(own.model.family == "v5");
}

TEST_CASE("both families learn to find squares, and stop when they learn no more") {
  const std::string family = GENERATE("v8", "v5");
  const floret::TemporaryFolder folder;
  TrainOptions options{
      .data = write_shapes(folder, 64, 16).string(), .epochs = 40, .batch = 8, .input_size = {96, 96}, .val_every = 20};
  options.model = {.family = family, .width = 0.125};
  options.optimiser = {.lr = family == "v5" ? 0.05 : 0.01, .warmup_min_steps = 0, .nominal_batch = 8};
  options.augment = {.mosaic = 0, .scale = 0.2};
  options.loss = family == "v5" ? LossOptions{.class_gain = 0.3, .object_gain = 0.5} : LossOptions{};
  const Scores scores = train(options, folder / "run").scores;
  CAPTURE(family);
  CHECK(scores.all.ap50 > 0.8);
  CHECK(nn::Weights::read(folder / "run/best.safetensors").confidence == scores.confidence);

  // With nothing left to change, the score stalls and the run stops early.
  options.weights = (folder / "run/best.safetensors").string();
  options.optimiser = {.lr = 0, .warmup_bias_lr = 0, .average_decay = 1, .average_ramp = 1};
  options.val_every = 1;
  options.patience = 2;
  const TrainSummary stalled = train(options, folder / "stalled");
  CHECK(stalled.epochs < 10);
  CHECK(stalled.epochs == stalled.best_epoch + 2);

  // The same classes under swapped numbers score the same.
  for (const auto& entry : fs::directory_iterator(folder / "shapes/labels/val")) {
    std::string rows = '\n' + read_file(entry.path());
    for (std::size_t i = 1; i < rows.size(); ++i)
      if (rows[i - 1] == '\n') rows[i] = rows[i] == '0' ? '1' : '0';
    write_file(entry.path(), rows);
  }
  const fs::path swapped = folder.write("shapes/swapped.yaml", "val: images/val\nnames: [blue, red]\n");
  CHECK_THAT(validate({swapped, folder / "run/best.safetensors"}).scores.all.ap50, WithinAbs(scores.all.ap50, 0.02));
}

TEST_CASE("the default recipe fine-tunes YOLOv5n on a hundred images") {
  const floret::TemporaryFolder folder;
  TrainOptions options = options_for("", shared_file("data/weights/yolov5n-coco.pt").string(), "default");
  options.data = shared_file("data/tomato-flower").string();
  options.epochs = 25;
  options.val_every = 25;
  options.input_size = {320, 320};
  CHECK(train(options, folder / "run").scores.all.ap50 > 0.65);  // seeds give about 0.75, and the upstream recipe 0.48
}

TEST_CASE("frozen layers keep their weights and statistics", "[gpu]") {
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 10, 3), "v8");
  train(options, folder / "first");
  options.weights = (folder / "first/last.safetensors").string();
  options.model = training::architecture_of(options.weights);
  options.freeze = 10;
  train(options, folder / "second");
  const nn::TensorMap first = nn::Weights::read(options.weights).tensors;
  for (const auto& [name, tensor] : nn::Weights::read(folder / "second/last.safetensors").tensors) {
    CAPTURE(name);
    if (nn::Network::layer_of(name) < 10)
      CHECK(tensor.equal(first.at(name)));
    else if (name.ends_with("running_mean"))
      CHECK_FALSE(tensor.equal(first.at(name)));
  }
}

TEST_CASE("a loss that stays non-finite stops the run and leaves a good checkpoint", "[gpu]") {
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 10, 3), "v8");
  options.epochs = 20;
  options.optimiser.lr = 1e30;
  CHECK_THROWS_WITH(train(options, folder / "run"), ContainsSubstring("diverged") && ContainsSubstring("optimiser.lr"));
  for (const auto& [name, tensor] : nn::TensorFile::read(folder / "run/resume.safetensors").tensors)
    if (!name.starts_with("gradient.")) CHECK(tensor.abs().max().item<double>() < 1e6);
}

TEST_CASE("a run refuses what would overwrite or alter it") {
  const floret::TemporaryFolder folder;
  TrainOptions options = tiny_run(write_shapes(folder, 10, 3), "v8");
  const auto second_process = [&] {
    CHECK_THROWS_WITH(train(options, folder / "run"), ContainsSubstring("already holds a run"));
    return true;
  };
  train(options, folder / "run", {.should_stop = second_process});
  CHECK_THROWS_WITH(resume(folder / "run", {}, {.should_stop = [&] { return resume(folder / "run").interrupted; }}),
                    ContainsSubstring("another floret"));
  CHECK_THROWS_WITH(resume(folder / "run", {"train.epochs=9"}), ContainsSubstring("would change the run"));
  CHECK_THROWS_WITH(resume(folder / "shapes"), ContainsSubstring("not a run"));
  options.model.classes = 5;
  CHECK_THROWS_WITH(train(options, folder / "classes"), ContainsSubstring("the data set has 2 classes"));
  folder.write("shapes/labels/train/0.txt", "0 0.5 0.5 0.2 0.2\n");
  CHECK_THROWS_WITH(resume(folder / "run"), ContainsSubstring("have changed"));
}

}  // namespace floret::test
