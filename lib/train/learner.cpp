#include "train/learner.hpp"

#include "core/error.hpp"
#include "nn/step_seed.hpp"

namespace floret::training {
namespace {

std::shared_ptr<nn::Network> in_training(std::shared_ptr<nn::Network> network, int frozen_layers) {
  network->train();
  network->freeze(frozen_layers);
  return network;
}

}  // namespace

Learner::Learner(const TrainOptions& options, std::shared_ptr<nn::Network> network, std::int64_t batches_per_epoch,
                 const device::Runtime& runtime)
    : options_(options),
      batches_per_epoch_(batches_per_epoch),
      runtime_(runtime),
      network_(in_training(std::move(network), options.freeze)),
      average_(std::make_shared<nn::Network>(network_->config())),
      loss_(loss::make_loss(network_->config(), network_->head().strides(), options.input_size, options.loss,
                            runtime.device)),
      optimiser_(options.optimiser, *network_, *average_, runtime),
      last_terms_(at::zeros(std::ssize(loss_->term_names()), runtime.device)),
      epoch_sums_(at::zeros_like(last_terms_)),
      epoch_batches_(at::zeros({}, runtime.device)),
      replayer_(runtime) {
  average_->eval();
}

void Learner::forward_and_backward(const Batch& batch) {
  const device::PathScope path(runtime_.path);
  const bool seeds_gpu = runtime_.device.is_cuda() && !replayer_.records();
  const nn::StepSeed seed(options_.seed, counters_.iteration,
                          seeds_gpu ? std::optional{runtime_.device} : std::nullopt);
  const bool pads = runtime_.is_tuned_gpu() && network_->convolves_input();
  const Tensor input = (pads ? ops::padded_input_from_bytes : ops::input_from_bytes)(batch[0], runtime_.type);
  Tensor terms;
  optimiser_.accumulate([&] {
    terms = loss_->terms(network_->forward(input), {batch.begin() + 1, batch.end()});
    return terms.sum() * batch[0].size(0);
  });
  const Tensor is_finite = last_terms_.copy_(terms.detach()).isfinite().all();
  epoch_sums_.add_(at::where(is_finite, last_terms_, 0));
  epoch_batches_.add_(is_finite);
}

Tensor Learner::learn(const Batch& batch) {
  if (counters_.iteration % batches_per_epoch_ == 0) {
    epoch_sums_.zero_();
    epoch_batches_.zero_();
    if (network_->family().upstream.drops_gradient_between_epochs) optimiser_.clear_gradient();
  }
  replayer_.run_on(batch, [this](const Batch& inputs) { forward_and_backward(inputs); });
  const StepRates rates = rates_at(options_, batches_per_epoch_, counters_.iteration);
  ++counters_.iteration;
  ++counters_.unstepped_batches;
  if (counters_.unstepped_batches < rates.accumulate) return {};
  counters_.unstepped_batches = 0;
  ++counters_.steps;
  return optimiser_.step(rates, counters_.steps);
}

std::vector<LossTerm> Learner::named_terms(const Tensor& values) const {
  const Tensor on_host = values.cpu();
  std::vector<LossTerm> terms;
  for (const std::string& name : loss_->term_names())
    terms.push_back({name, on_host[std::ssize(terms)].item<double>()});
  return terms;
}

std::vector<LossTerm> Learner::last_terms() const { return named_terms(last_terms_); }

std::vector<LossTerm> Learner::epoch_terms() const { return named_terms(epoch_sums_ / epoch_batches_); }

std::string Learner::non_finite_part() const {
  for (const auto& [name, value] : last_terms())
    if (!std::isfinite(value)) return fmt::format("the {} loss is {}", name, std::abs(value));
  return skipped_steps() > 0 ? "the gradient is not finite" : "";
}

nn::TensorMap Learner::state() const {
  nn::TensorMap tensors = optimiser_.state();
  tensors["wiou_mean"] = loss_->running_mean();
  tensors["epoch_sums"] = epoch_sums_;
  tensors["epoch_batches"] = epoch_batches_;
  tensors["counters"] = at::tensor({counters_.iteration, counters_.steps, counters_.unstepped_batches});
  return tensors;
}

nn::TensorMap Learner::save() const { return nn::copied_to_cpu(state()); }

nn::TensorMap Learner::average_in(const nn::TensorMap& saved) const {
  nn::TensorMap tensors = average_->state();
  for (auto& [name, tensor] : tensors) tensor = tensor.is_floating_point() ? saved.at("average." + name) : tensor.cpu();
  return tensors;
}

void Learner::restore(const nn::TensorMap& saved) {
  nn::copy_exactly(saved, state());
  const Tensor& counters = saved.at("counters");
  counters_ = {counters[0].item<std::int64_t>(), counters[1].item<std::int64_t>(), counters[2].item<std::int64_t>()};
}

}  // namespace floret::training
