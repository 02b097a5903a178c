#include "infer/aten_backend.hpp"

#include "ops/dysample.hpp"
#include "ops/ops.hpp"

namespace floret {
namespace {

/// Decodes every prediction with ATen, from head maps that `compute` gives.
class AtenBackend : public HostBackend {
 public:
  using Compute = std::function<std::vector<Tensor>(const Tensor& input)>;

  AtenBackend(Compute compute, const nn::Head& head, const Runtime& runtime)
      : compute_(std::move(compute)), head_(head), runtime_(runtime) {}

  std::vector<Predictions> run(const Tensor& rgb, double /*threshold*/) override {
    const nn::RawOutput raw = head_.assemble(compute_(ops::input_from_bytes(rgb.to(runtime_.device), runtime_.type)));
    if (!priors_.defined()) priors_ = head_.priors(raw.grid, runtime_.device);
    const nn::Decoded decoded = head_.decode(raw, priors_);
    const Tensor boxes = decoded.boxes.contiguous().cpu();
    const Tensor scores = decoded.scores().contiguous().cpu();
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) predictions[i] = {boxes[i], scores[i]};
    return predictions;
  }

 private:
  Compute compute_;
  const nn::Head& head_;
  Runtime runtime_;
  Tensor priors_;
};

}  // namespace

std::unique_ptr<HostBackend> make_plain_backend(nn::Network& network, const Runtime& runtime) {
  const auto compute = [&network](const Tensor& input) { return network.head_maps(input); };
  return std::make_unique<AtenBackend>(compute, network.head(), runtime);
}

std::unique_ptr<Backend> make_aten_backend(ops::Plan plan, const nn::Head& head, const Runtime& runtime) {
  for (ops::Node& node : plan.nodes) {
    if (node.op != ops::Op::conv) continue;
    node.weight = node.weight.to(runtime.type);
    node.bias = node.bias.to(runtime.type);
  }
  auto compute = [plan = std::move(plan)](const Tensor& input) { return run_plan(plan, input); };
  return std::make_unique<AtenBackend>(std::move(compute), head, runtime);
}

Tensor run_node(const ops::Plan& plan, const ops::Node& node, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs[0];
  const auto activated = [&](Tensor y) { return node.silu ? at::silu_(y) : y; };
  switch (node.op) {
    case ops::Op::conv: {
      const Tensor y = activated(ops::conv(x, node.weight, node.bias, node.stride, node.padding));
      return inputs.size() > 1 ? y.add_(inputs[1]) : y;
    }
    case ops::Op::affine:
      return activated(ops::affine(x, node.weight, node.bias)).to(x.scalar_type());
    case ops::Op::add:
      return x + inputs[1];
    case ops::Op::concat:
      return ops::concat(inputs);
    case ops::Op::slice:
      return x.narrow(1, node.first, plan.channels(node.outputs[0]));
    case ops::Op::max_pool:
      return ops::max_pool(x, 2 * node.padding + 1);
    case ops::Op::upsample:
      return ops::upsample_nearest(x);
    case ops::Op::dysample:
      return ops::dysample(x, inputs[1]);
    case ops::Op::module:
      return node.run(inputs);
    case ops::Op::centres:
    case ops::Op::aten:
      break;
  }
  throw std::logic_error("a plan that was recorded for export cannot be run");
}

std::vector<Tensor> run_plan(const ops::Plan& plan, const Tensor& input,
                             const std::function<void(int, const Tensor&)>& observe) {
  std::vector<int> reads_left(plan.values.size());
  for (const ops::Node& node : plan.nodes)
    for (const int value : node.inputs) ++reads_left[value];
  for (const int value : plan.outputs) ++reads_left[value];

  std::vector<Tensor> values(plan.values.size());
  const auto take = [&](const std::vector<int>& indices) {
    std::vector<Tensor> tensors(indices.size());
    std::ranges::transform(indices, tensors.begin(),
                           [&](int i) { return --reads_left[i] ? values[i] : std::move(values[i]); });
    return tensors;
  };
  const auto keep = [&](int index, const Tensor& tensor) {
    values[index] = tensor;
    if (observe) observe(index, tensor);
  };
  keep(0, input);
  for (const ops::Node& node : plan.nodes) keep(node.outputs[0], run_node(plan, node, take(node.inputs)));
  return take(plan.outputs);
}

}  // namespace floret
