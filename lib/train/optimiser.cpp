#include "train/optimiser.hpp"

#include <torch/csrc/autograd/autograd.h>

namespace floret {
namespace {

enum class Group { decayed, norm_weight, bias, untrained };

Group group_of(const std::string& name, const Tensor& tensor) {
  if (!tensor.requires_grad()) return Group::untrained;
  if (name.ends_with("bias")) return Group::bias;
  return tensor.dim() == 1 ? Group::norm_weight : Group::decayed;
}

}  // namespace

Optimiser::Optimiser(const OptimiserOptions& options, nn::Network& network, nn::Network& average,
                     const Runtime& runtime)
    : options_(options), scales_loss_(runtime.type == at::kHalf) {
  constexpr std::int64_t alignment = 64;  // cuDNN's fast kernels need aligned weights
  const nn::TensorMap tensors = network.state(), averages = average.state();
  std::map<std::string, std::int64_t> offsets;
  std::map<Group, std::int64_t> ends;
  std::int64_t size = 0;
  for (const Group group : {Group::decayed, Group::norm_weight, Group::bias, Group::untrained}) {
    for (const auto& [name, tensor] : tensors) {
      if (!tensor.is_floating_point() || group_of(name, tensor) != group) continue;
      offsets[name] = std::exchange(size, size + (tensor.numel() + alignment - 1) / alignment * alignment);
    }
    ends[group] = size;
  }
  decayed_end_ = ends[Group::decayed], weights_end_ = ends[Group::norm_weight];
  values_ = at::zeros(size, runtime.device), average_ = at::zeros_like(values_);
  gradient_ = at::zeros(ends[Group::bias], runtime.device), momentum_ = at::zeros_like(gradient_);

  for (const auto& [name, offset] : offsets) {
    const Tensor& tensor = tensors.at(name);
    const auto view_of = [&, start = offset](const Tensor& flat) {
      return flat.as_strided(tensor.sizes(), tensor.strides(), start);
    };
    tensor.set_data(state_["network." + name] = view_of(values_).copy_(tensor.detach()));
    averages.at(name).set_data(state_["average." + name] = view_of(average_));
    if (!tensor.requires_grad()) continue;
    parameters_.push_back(tensor);
    gradients_.push_back(state_["gradient." + name] = view_of(gradient_));
    state_["momentum." + name] = view_of(momentum_);
  }
  average_.copy_(values_);
  state_["loss_scale"] = loss_scale_ = at::full({}, scales_loss_ ? 65536.0 : 1.0, values_.options());
  state_["finite_run"] = finite_run_ = at::zeros({}, values_.options().dtype(at::kInt));
  state_["skipped_steps"] = skipped_ = at::zeros_like(finite_run_);
}

void Optimiser::accumulate(const Tensor& loss) {
  std::vector<Tensor> found =
      torch::autograd::grad({loss * loss_scale_}, parameters_, {}, false, false, /*allow_unused=*/true);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Tensor& sum = gradients_[i];
    // The one-kernel form of the addition needs equal strides, even on axes of length 1.
    if (!found[i].defined())
      found[i] = at::zeros_like(sum);
    else if (found[i].strides() != sum.strides())
      found[i] = at::empty_like(sum).copy_(found[i]);
  }
  at::_foreach_add_(gradients_, found);
}

Tensor Optimiser::step(const StepRates& rates, std::int64_t number) {
  const Tensor norm = gradient_.square().sum().sqrt() / loss_scale_, is_finite = norm.isfinite();
  const Tensor weights = values_.narrow(0, 0, gradient_.size(0));
  gradient_.mul_((options_.clip_norm / (norm + 1e-6)).clamp_max(1) / loss_scale_);
  gradient_.narrow(0, 0, decayed_end_).add_(weights.narrow(0, 0, decayed_end_), rates.weight_decay);
  at::where_out(momentum_, is_finite, gradient_.add(momentum_, rates.momentum), momentum_);
  gradient_.add_(momentum_, rates.momentum).masked_fill_(~is_finite, 0);
  weights.slice(0, 0, weights_end_).sub_(gradient_.slice(0, 0, weights_end_), rates.lr);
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
  at::_amp_update_scale_(loss_scale_, finite_run_, (~is_finite).to(at::kFloat), 2, 0.5, 2000).clamp_min_(1);
}

}  // namespace floret
