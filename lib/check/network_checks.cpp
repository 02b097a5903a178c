#include "check/network_checks.hpp"

#include "check/scenes.hpp"
#include "eval/engine.hpp"
#include "train/loader.hpp"

namespace floret::check {
namespace {

/// Two batches in turn, so that a graph is replayed on new data, and on weights that have moved.
constexpr int checked_steps = 4;
/// Small enough that the steps of two forms do not drift apart.
constexpr double checked_lr = 1e-6;
/// Low enough that fp16 skips no step.
constexpr double checked_loss_scale = 16;
/// Rounding alone moves a deep network's gradient in fp32 by less than this.
constexpr double least_step_limit = 0.02;
/// From this side on, a GPU computes YOLOv8's boxes on demand.
constexpr int least_detection_side = 448;

/// A random network in which rounding does not grow from layer to layer until it hides any fault, as it does from the
/// usual start. Its normalisations keep mostly to the straight part of SiLU.
std::shared_ptr<nn::Network> calm_network(const ModelConfig& model) {
  auto network = std::make_shared<nn::Network>(model);
  for (const auto& [name, tensor] : network->state()) {
    if (name.ends_with("bn.weight")) tensor.detach().fill_(0.5);
    if (name.ends_with("bn.bias")) tensor.detach().fill_(1);
  }
  return network;
}

/// Its first call takes the checked steps, and returns their losses and the momentum that they left, which is a sum of
/// their gradients. Each later call takes one step.
Trial step_trial(const TrainOptions& run, const device::Runtime& runtime) {
  constexpr std::int64_t batches_per_epoch = 1000;
  const auto learner = std::make_shared<training::Learner>(run, calm_network(run.model), batches_per_epoch, runtime);
  const nn::TensorMap start = learner->save();
  if (runtime.type == at::kHalf) start.at("loss_scale").fill_(checked_loss_scale);
  learner->restore(start);
  const dataset::ImageStore images = labelled_scenes(run);
  training::Loader loader(run, images, learner->loss(), runtime.eager(), 0);
  const std::array batches{loader.next(), loader.next()};

  return [=]() -> std::vector<Tensor> {
    if (learner->iteration() > 0) return {learner->learn(batches[learner->iteration() % 2])};
    std::vector<double> terms;
    for (int step = 0; step < checked_steps; ++step) {
      learner->learn(batches[step % 2]);
      for (const LossTerm& term : learner->last_terms()) terms.push_back(term.value);
    }
    if (runtime.graphs && !learner->replays()) throw std::runtime_error("a CUDA graph could not be recorded");
    std::vector<Tensor> momenta;
    std::vector<Tensor> changes;
    for (const auto& [name, tensor] : learner->save()) {
      if (name.starts_with("momentum.")) momenta.push_back(tensor.flatten());
      if (name.starts_with("network.")) changes.push_back((tensor - start.at(name)).flatten());
    }
    return {at::tensor(terms), at::cat(momenta), at::cat(changes)};
  };
}

/// A random network whose running statistics are those of `input`, so that every layer matters to its output.
std::shared_ptr<nn::Network> network_fitted_to(const ModelConfig& model, const Tensor& input) {
  const at::NoGradGuard no_gradient;
  const auto network = calm_network(model);
  nn::TensorMap statistics = network->state();
  std::erase_if(statistics, [](const auto& entry) { return entry.first.find(".running_") == std::string::npos; });

  // A pass moves each statistic by an unknown share of the way to the input's, so passes from 0 and from 1 give both.
  const auto after_pass_from = [&](double value) {
    for (const auto& [name, tensor] : statistics) tensor.fill_(value);
    network->forward(input);
    return nn::copied_to_cpu(statistics);
  };
  const nn::TensorMap from_zero = after_pass_from(0);
  const nn::TensorMap from_one = after_pass_from(1);
  for (const auto& [name, tensor] : statistics)
    tensor.copy_(from_zero.at(name) / (1 - from_one.at(name) + from_zero.at(name)));
  network->eval();
  return network;
}

}  // namespace

void resolve_for_check(TrainOptions& run) {
  run.model.classes = scene_classes;
  run.model = nn::Network(run.model).config();
  run.epochs = 1000;
  run.workers = 0;
  run.optimiser = {.lr = checked_lr, .warmup_epochs = 0, .warmup_min_steps = 0, .nominal_batch = run.batch};
  run.augment = {.close_mosaic = 0, .hue_multiplies = false};
  run.loss.wiou_momentum = run.loss.wiou_momentum.value_or(0.1);
  run.settings().check();
}

Measurement plain_graph(const TrainOptions& run, const device::Runtime& runtime) {
  constexpr double least_limit = 1e-4;  // the kernels are the same, so only one that does not repeat excuses more
  TrainOptions with_muon = run;         // which has a graph of its own
  with_muon.optimiser.kind = "muon";
  device::Runtime graphed = runtime.eager();
  graphed.graphs = true;
  const Trial direct = step_trial(with_muon, runtime.eager());
  const Trial replayed = step_trial(with_muon, graphed);
  const std::vector<Tensor> expected = direct();
  const auto error_of = [&](const Trial& trial) {
    const std::vector<Tensor> got = trial();
    double error = 0;
    for (std::size_t i = 0; i < got.size(); ++i) error = std::max(error, relative_error(got[i], expected[i]));
    return error;
  };
  const double limit = eval::limit_beside(error_of(step_trial(with_muon, runtime.eager())), least_limit);
  return {{error_of(replayed), limit}, milliseconds(runtime.device, replayed), milliseconds(runtime.device, direct)};
}

Measurement tuned_steps(const TrainOptions& run, const device::Runtime& runtime) {
  return against_plain(runtime, least_step_limit, [&](const device::Runtime& each) { return step_trial(run, each); });
}

Measurement detection(const TrainOptions& run, const device::Runtime& runtime) {
  const int side = std::max({run.input_size.width, run.input_size.height, least_detection_side});
  const cv::Size photo{side * 5 / 4, side};  // so that it is resized and padded
  const eval::FittedImage image{blotches(photo, 0), image::fit_letterbox(photo, {side, side}, false)};
  const auto network = network_fitted_to(run.model, ops::input_from_bytes(eval::letterboxed({&image, 1}), at::kFloat));
  network->to(runtime.device);

  eval::Engine tuned(*network, runtime, {}, /*long_lived=*/true);
  eval::Engine plain(*network, runtime.eager());
  const eval::Agreement agreement = tuned.agreement_on(image);
  const auto time = [&](eval::Engine& engine) {
    const auto predict = [&] { engine.predict({&image, 1}, {}); };
    predict();
    return milliseconds(runtime.device, predict);
  };
  return {agreement, time(tuned), time(plain)};
}

}  // namespace floret::check
