#include "infer/aten_backend.hpp"

#include <c10/core/StreamGuard.h>

#include "ops/dysample.hpp"
#include "ops/replayer.hpp"

namespace floret {
namespace {

/// Decodes every cell.
class DenseBackend : public Backend {
 public:
  using HeadMaps = std::function<std::vector<Tensor>(const Tensor&)>;

  DenseBackend(HeadMaps head_maps, const nn::Head& head, const Runtime& runtime, [[maybe_unused]] bool as_graph)
      : runtime_(runtime), work_([this, head_maps = std::move(head_maps), &head](const std::vector<Tensor>& rgb) {
          const nn::Decoded decoded =
              head.decode(head.assemble(head_maps(ops::input_from_bytes(rgb[0], runtime_.type))));
          // Each batch size keeps its own results, since a graph writes to the place that it recorded.
          Predictions& kept = results_[rgb[0].size(0)];
          if (!kept.boxes.defined())
            kept = {decoded.boxes.new_empty(decoded.boxes.sizes()), decoded.boxes.new_empty(decoded.classes.sizes())};
          kept.boxes.copy_(decoded.boxes);
          kept.scores.copy_(decoded.scores());
        }) {
    if constexpr (cuda::is_built) {
      if (!as_graph || !runtime.device.is_cuda()) return;
      work_ = Replayer(cuda::make_recorder(), work_);
      stream_ = cuda::side_stream(runtime.device);
      cuda::synchronise(runtime.device);  // the weights were prepared on another stream
    }
  }

  std::vector<Predictions> run(const Tensor& rgb, double /*threshold*/) override {
    const c10::OptionalStreamGuard guard(stream_);
    work_({rgb.to(runtime_.device, at::kByte, /*non_blocking=*/true)});
    const Tensor boxes = results_[rgb.size(0)].boxes.cpu(), scores = results_[rgb.size(0)].scores.cpu();
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) predictions[i] = {boxes[i], scores[i]};
    return predictions;
  }

 private:
  Runtime runtime_;
  std::map<std::int64_t, Predictions> results_;
  Replayer::Work work_;
  std::optional<c10::Stream> stream_;
};

}  // namespace

std::unique_ptr<Backend> make_plain_backend(nn::Network& network, const Runtime& runtime) {
  return std::make_unique<DenseBackend>([&network](const Tensor& input) { return network.head_maps(input); },
                                        network.head(), runtime, false);
}

std::unique_ptr<Backend> make_aten_backend(ops::Plan plan, const nn::Head& head, const Runtime& runtime,
                                           bool as_graph) {
  for (ops::Node& node : plan.nodes)
    if (node.op == ops::Op::conv) node.weight = node.weight.to(runtime.type), node.bias = node.bias.to(runtime.type);
  return std::make_unique<DenseBackend>([plan = std::move(plan)](const Tensor& input) { return run_plan(plan, input); },
                                        head, runtime, as_graph);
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
