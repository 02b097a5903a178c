#include "check/kernel_checks.hpp"

#include <torch/csrc/autograd/autograd.h>

#include "check/scenes.hpp"
#include "nn/cbam.hpp"
#include "nn/ema_attention.hpp"
#include "nn/upsamplers.hpp"
#include "train/loader.hpp"

namespace floret::check {
namespace {

constexpr int checked_stride = 8;

/// Beyond the plain form's own error: one rounding step, or in fp32, what the order of a long sum can change.
double least_kernel_limit(at::ScalarType type) {
  if (type == at::kFloat) return 2e-4;
  return type == at::kHalf ? 0x1p-10 : 0x1p-7;
}

/// The same values for every runtime that is compared with `checked`, since they are rounded to its number format.
Tensor random_leaf(at::IntArrayRef shape, const device::Runtime& checked, const device::Runtime& runtime) {
  return at::randn(shape).to(checked.type).to(runtime.device, runtime.type).requires_grad_();
}

Tensor flat(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> rows(tensors.size());
  std::ranges::transform(tensors, rows.begin(), [](const Tensor& tensor) { return tensor.to(at::kFloat).flatten(); });
  return at::cat(rows);
}

/// What the network gives its loss for one of the run's batches, with zeros for values.
nn::RawOutput output_shapes(const nn::Network& network, const TrainOptions& run) {
  const nn::Head& head = network.head();
  std::vector<Tensor> maps;
  for (const int channels : {head.layout().box_channels, head.layout().score_channels()}) {
    if (channels == 0) continue;
    for (const int stride : head.strides())
      maps.push_back(at::zeros({run.batch, channels, run.input_size.height / stride, run.input_size.width / stride}));
  }
  return head.assemble(maps);
}

class NormAndResidual : public nn::Block {
 public:
  explicit NormAndResidual(int channels) : norm_(add<nn::BatchNorm>("bn", channels, 1e-3, 0.5)) {}
  Tensor forward(const Tensor& x) override {
    return norm_->forward(norm_->forward(x, Activation::silu), Activation::silu, {.residual = x});
  }

 private:
  std::shared_ptr<nn::BatchNorm> norm_;
};

/// The result, the input's and the parameters' gradients, and the running statistics of one block.
Trial block_trial(const std::function<std::shared_ptr<nn::Block>()>& make, int channels, const TrainOptions& run,
                  const device::Runtime& checked, const device::Runtime& runtime) {
  const nn::SeedScope seed(channels, "check");
  const std::shared_ptr<nn::Block> block = make();
  for (const Tensor& parameter : block->parameters()) parameter.detach().add_(at::randn_like(parameter), 0.1);
  block->to(runtime.device);
  const cv::Size size = run.input_size / checked_stride;
  const Tensor pixels = random_leaf({run.batch, size.height, size.width, channels}, checked, runtime);
  const Tensor upstream =
      random_leaf({run.batch, 2 * size.height, 2 * size.width, channels}, checked, runtime).detach();
  return [=] {
    const Tensor y = block->forward(ops::from_nhwc(pixels));
    const Tensor dy = ops::from_nhwc(upstream.narrow(1, 0, y.size(2)).narrow(2, 0, y.size(3)));
    std::vector<Tensor> inputs = block->parameters();
    inputs.push_back(pixels);
    std::vector<Tensor> gradients = torch::autograd::grad({y}, inputs, {dy});
    std::vector<Tensor> results{y, gradients.back()};
    gradients.pop_back();
    results.push_back(flat(gradients));
    if (!block->buffers().empty()) results.push_back(flat(block->buffers()));
    return results;
  };
}

/// At two widths, of which only the first allows 16-byte accesses.
template <class Make>
Measurement check_block(const TrainOptions& run, const device::Runtime& checked, const Make& make) {
  return against_plain(checked, least_kernel_limit(checked.type), [&](const device::Runtime& runtime) -> Trial {
    const Trial wide = block_trial([&] { return make(64); }, 64, run, checked, runtime);
    const Trial odd = block_trial([&] { return make(12); }, 12, run, checked, runtime);
    return [=] {
      std::vector<Tensor> results = wide();
      std::ranges::copy(odd(), std::back_inserter(results));
      return results;
    };
  });
}

}  // namespace

Measurement libtorch_alone(const device::Runtime& runtime) {
  const nn::SeedScope seed(0, "check");
  const Tensor x = ops::from_nhwc(at::randn({2, 16, 16, 8}));
  const Tensor weight = ops::from_nhwc(at::randn({8, 3, 3, 8}));
  const Tensor got = ops::conv(x.to(runtime.device, runtime.type), weight.to(runtime.device), {}, {.padding = 1});
  return {{relative_error(got, ops::conv(x, weight, {}, {.padding = 1})), least_kernel_limit(runtime.type)}};
}

Measurement augmentation(const TrainOptions& run, const device::Runtime& checked) {
  constexpr double exact = 1e-12;
  TrainOptions options = run;
  options.augment.degrees = 10;
  options.augment.brightness = 0.5;
  options.augment.noise = 0.5;
  options.augment.occlusion = 0.5;
  const dataset::ImageStore images = labelled_scenes(options);
  const auto criterion = loss::make_loss({}, {checked_stride}, options.input_size, {}, at::kCPU);
  device::Runtime in_fp32 = checked;  // it makes bytes, whatever the number format
  in_fp32.type = at::kFloat;
  return against_plain(in_fp32, exact, [&](const device::Runtime& runtime) -> Trial {
    return [loader = std::make_shared<training::Loader>(options, images, *criterion, runtime, 0)] {
      return loader->next();
    };
  });
}

Measurement batch_norm(const TrainOptions& run, const device::Runtime& runtime) {
  return check_block(run, runtime, [](int channels) { return std::make_shared<NormAndResidual>(channels); });
}

Measurement ema(const TrainOptions& run, const device::Runtime& runtime) {
  return check_block(run, runtime, [](int channels) { return std::make_shared<nn::EmaAttention>(channels, 4); });
}

Measurement dysample(const TrainOptions& run, const device::Runtime& runtime) {
  return check_block(run, runtime, [](int channels) { return std::make_shared<nn::DySample>(channels); });
}

Measurement cbam(const TrainOptions& run, const device::Runtime& runtime) {
  return check_block(run, runtime, [](int channels) { return std::make_shared<nn::Cbam>(channels); });
}

Measurement detection_loss(const TrainOptions& run, const device::Runtime& checked) {
  const nn::Network network(run.model);
  const std::vector<int>& strides = network.head().strides();
  const dataset::ImageStore images = labelled_scenes(run);
  loss::BatchLabels labels(run.batch);
  for (int i = 0; i < run.batch; ++i) labels[i] = images.labelled(i, {}).truth;

  return against_plain(checked, least_kernel_limit(checked.type), [&](const device::Runtime& runtime) -> Trial {
    const nn::SeedScope seed(0, "check");
    const std::shared_ptr criterion =
        loss::make_loss(network.config(), strides, run.input_size, run.loss, runtime.device);
    std::vector<Tensor> targets = criterion->targets(labels);
    for (Tensor& target : targets) target = target.to(runtime.device);
    nn::RawOutput raw = output_shapes(network, run);
    for (Tensor& logits : raw.tensors) logits = random_leaf(logits.sizes(), checked, runtime);
    return [=] {
      const Tensor terms = criterion->terms(raw, targets);
      std::vector<Tensor> results = torch::autograd::grad({terms.sum()}, raw.tensors);
      std::ranges::copy(terms.unbind(), std::back_inserter(results));
      return results;
    };
  });
}

}  // namespace floret::check
