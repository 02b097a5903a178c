#include "train/optimiser.hpp"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include "train/muon.hpp"

namespace floret::training {
namespace {

// Loss scaling for fp16, with PyTorch's values: the scale halves after an overflow, and doubles after a run without
// one.
constexpr double initial_loss_scale = 65536;
constexpr int steps_between_doublings = 2000;

/// Keeps the clipping factor finite for a gradient of zero.
constexpr double clip_norm_eps = 1e-6;

enum class Group { orthogonal, decayed, norm_weight, bias, untrained };

Group group_of(const std::string& name, const Tensor& tensor, bool uses_muon) {
  if (!tensor.requires_grad()) return Group::untrained;
  if (name.ends_with("bias")) return Group::bias;
  if (tensor.dim() == 1) return Group::norm_weight;
  return uses_muon && name.ends_with(".conv.weight") ? Group::orthogonal : Group::decayed;
}

/// cuDNN's fast kernels need aligned weights.
std::int64_t padded(std::int64_t count) { return (count + 63) / 64 * 64; }

}  // namespace

Optimiser::Optimiser(const OptimiserOptions& options, nn::Network& network, nn::Network& average,
                     const device::Runtime& runtime)
    : options_(options), runtime_(runtime), scales_loss_(runtime.type == at::kHalf), muon_replayer_(runtime) {
  const nn::TensorMap tensors = network.state();
  const nn::TensorMap averages = average.state();
  // Muon's matrices are sorted by shape too, so that those of one shape are one batch.
  std::map<Group, std::map<std::array<std::int64_t, 2>, std::vector<std::string>>> groups;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.is_floating_point()) continue;
    const Group group = group_of(name, tensor, options.kind == "muon");
    groups[group]
          [group == Group::orthogonal ? std::array{tensor.size(0), tensor[0].numel()} : std::array<std::int64_t, 2>{}]
              .push_back(name);
  }
  std::map<std::string, std::int64_t> offsets;
  std::map<Group, std::int64_t> ends;
  std::int64_t size = 0;
  for (const Group group : {Group::orthogonal, Group::decayed, Group::norm_weight, Group::bias, Group::untrained}) {
    for (const auto& [shape, names] : groups[group])
      for (const std::string& name : names)
        offsets[name] = std::exchange(size, size + padded(tensors.at(name).numel()));
    ends[group] = size;
  }
  orthogonal_end_ = ends[Group::orthogonal];
  decayed_end_ = ends[Group::decayed];
  weights_end_ = ends[Group::norm_weight];
  values_ = at::zeros(size, runtime.device);
  average_ = at::zeros_like(values_);
  gradient_ = at::zeros(ends[Group::bias], runtime.device);
  momentum_ = at::zeros_like(gradient_);
  if (runtime.is_tuned_gpu()) rounded_ = values_.to(runtime.type);

  for (const auto& [name, offset] : offsets) {
    const Tensor& tensor = tensors.at(name);
    const auto view_of = [&, start = offset](const Tensor& flat) {
      return flat.as_strided(tensor.sizes(), tensor.strides(), start);
    };
    state_["network." + name] = view_of(values_).copy_(tensor.detach());
    state_["average." + name] = view_of(average_);
    tensor.set_data(state_["network." + name]);
    averages.at(name).set_data(state_["average." + name]);
    if (rounded_.defined())
      views_[tensor.unsafeGetTensorImpl()] = {view_of(rounded_),
                                              tensor.requires_grad() ? view_of(gradient_) : Tensor()};
    if (!tensor.requires_grad()) continue;
    parameters_.push_back(tensor);
    gradients_.push_back(view_of(gradient_));
    state_["gradient." + name] = gradients_.back();
    state_["momentum." + name] = view_of(momentum_);
  }
  for (const auto& [shape, names] : groups[Group::orthogonal])
    stacks_.push_back(gradient_.as_strided({std::ssize(names), shape[0], shape[1]},
                                           {padded(shape[0] * shape[1]), shape[1], 1}, offsets[names[0]]));
  average_.copy_(values_);
  loss_scale_ = at::full({}, scales_loss_ ? initial_loss_scale : 1.0, values_.options());
  finite_run_ = at::zeros({}, values_.options().dtype(at::kInt));
  skipped_ = at::zeros_like(finite_run_);
  state_["loss_scale"] = loss_scale_;
  state_["finite_run"] = finite_run_;
  state_["skipped_steps"] = skipped_;
}

void Optimiser::accumulate(const std::function<Tensor()>& forward) {
  // A capture holds only this thread's work, and the jobs of a sweep would share one backward thread for each GPU.
  c10::AutogradState& autograd = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit([&, before = autograd] { autograd = before; });
  autograd.set_multithreading_enabled(false);

  std::optional<ops::SideConvolutions> convolutions;
  if (rounded_.defined()) {
    rounded_.copy_(values_);
    convolutions.emplace(views_, runtime_.device);
  }
  const std::vector<Tensor> found =
      torch::autograd::grad({forward() * loss_scale_}, parameters_, {}, false, false, /*allow_unused=*/true);
  if (convolutions) convolutions->join();
  add_gradients(found);
}

void Optimiser::add_gradients(const std::vector<Tensor>& found) {
  std::vector<Tensor> sums;
  std::vector<Tensor> terms;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].defined()) continue;
    const Tensor& sum = sums.emplace_back(gradients_[i]);
    // The one-kernel form of the addition needs equal strides, even on axes of length 1.
    terms.push_back(found[i].strides() == sum.strides() ? found[i] : at::empty_like(sum).copy_(found[i]));
  }
  if (!sums.empty()) at::_foreach_add_(sums, terms);
}

Tensor Optimiser::step(const StepRates& rates, std::int64_t number) {
  const Tensor norm = gradient_.square().sum().sqrt() / loss_scale_;
  const Tensor is_finite = norm.isfinite();
  const Tensor weights = values_.narrow(0, 0, gradient_.size(0));
  gradient_.mul_((options_.clip_norm / (norm + clip_norm_eps)).clamp_max(1) / loss_scale_);
  gradient_.slice(0, orthogonal_end_, decayed_end_)
      .add_(weights.slice(0, orthogonal_end_, decayed_end_), rates.weight_decay);
  at::where_out(momentum_, is_finite, gradient_.add(momentum_, rates.momentum), momentum_);
  gradient_.add_(momentum_, rates.momentum);
  if (!stacks_.empty())
    muon_replayer_.run({}, [&] { orthogonalise(stacks_, scales_loss_ ? at::kFloat : runtime_.type); });
  gradient_.slice(0, 0, orthogonal_end_).add_(weights.slice(0, 0, orthogonal_end_), options_.muon_decay);
  gradient_.masked_fill_(~is_finite, 0);
  weights.slice(0, 0, orthogonal_end_).sub_(gradient_.slice(0, 0, orthogonal_end_), rates.lr * options_.muon_gain);
  weights.slice(0, orthogonal_end_, weights_end_).sub_(gradient_.slice(0, orthogonal_end_, weights_end_), rates.lr);
  weights.slice(0, weights_end_).sub_(gradient_.slice(0, weights_end_), rates.bias_lr);
  clear_gradient();

  // A batch that overflowed has also reached the running statistics.
  const Tensor statistics = values_.slice(0, weights.size(0));
  statistics.copy_(at::where(statistics.isfinite(), statistics, average_.slice(0, weights.size(0))));
  average_.lerp_(values_, 1 - options_.average_decay * (1 - std::exp(-number / options_.average_ramp)));

  skipped_.copy_(at::where(is_finite, 0, skipped_ + (loss_scale_ <= 1)));
  if (scales_loss_) adapt_loss_scale(is_finite);
  return norm;
}

void Optimiser::adapt_loss_scale(const Tensor& is_finite) {
  at::_amp_update_scale_(loss_scale_, finite_run_, (~is_finite).to(at::kFloat), 2, 0.5, steps_between_doublings)
      .clamp_min_(1);
}

}  // namespace floret::training
