#include "infer/aten_backend.hpp"

#include <c10/core/StreamGuard.h>

#include "ops/dysample.hpp"
#include "ops/lines.hpp"
#include "ops/replayer.hpp"

namespace floret {
namespace {

class PlainBackend : public Backend {
 public:
  PlainBackend(nn::Network& network, const Runtime& runtime) : network_(network), runtime_(runtime) {}

  std::vector<Predictions> run(const Tensor& rgb, double /*threshold*/) override {
    const nn::Decoded decoded =
        network_.head().decode(network_.forward(ops::input_from_bytes(rgb.to(runtime_.device), runtime_.type)));
    const Tensor boxes = decoded.boxes.contiguous().cpu(), scores = decoded.scores().contiguous().cpu();
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) predictions[i] = {boxes[i], scores[i]};
    return predictions;
  }

 private:
  nn::Network& network_;
  Runtime runtime_;
};

/// Keeps the predictions that pass on the device, so that the host reads a short list. It reads all if more pass.
class DeviceBackend : public Backend {
 public:
  DeviceBackend(ops::Plan plan, const nn::Head& head, const Runtime& runtime, [[maybe_unused]] bool as_graph)
      : plan_(std::move(plan)), head_(head), runtime_(runtime), work_([this](const auto& inputs) { detect(inputs); }) {
    const ops::CellGrid grid = nn::cell_grid(plan_.values[0].shape[3], plan_.values[0].shape[2], head.strides());
    priors_ = head.priors(grid, runtime.device);
    threshold_ = priors_.new_empty({});
    if constexpr (cuda::is_built) {
      if (!as_graph || !runtime.device.is_cuda()) return;
      work_ = Replayer(cuda::make_recorder(), work_);
      stream_ = cuda::side_stream(runtime.device);
      cuda::synchronise(runtime.device);  // the weights were prepared on another stream
    }
  }

  std::vector<Predictions> run(const Tensor& rgb, double threshold) override {
    const c10::OptionalStreamGuard guard(stream_);
    threshold_.fill_(threshold);
    work_({rgb.to(runtime_.device, at::kByte, /*non_blocking=*/true)});
    const Results& results = results_.at(rgb.size(0));
    results.on_host.copy_(results.listed);
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) {
      const auto count = static_cast<std::int64_t>(results.on_host[i][capacity][0].item<float>());
      const Tensor rows = count <= capacity ? results.on_host[i].narrow(0, 0, count) : results.all[i].cpu();
      predictions[i] = {rows.narrow(1, 0, 4).contiguous(), rows.slice(1, 4).contiguous()};
    }
    return predictions;
  }

 private:
  static constexpr std::int64_t capacity = 1024;

  /// Rows of a box and its scores. The list's last row starts with the number that passed.
  struct Results {
    Tensor all, listed, on_host;
  };

  void detect(const std::vector<Tensor>& inputs) {
    const nn::Decoded decoded =
        head_.decode(head_.assemble(run_plan(plan_, ops::input_from_bytes(inputs[0], runtime_.type))), priors_);
    const Tensor scores = decoded.scores(), passes = scores.amax(2) > threshold_, ranks = passes.cumsum(1);
    // Each batch size keeps its own results, since a graph writes to the place that it recorded.
    auto& [all, listed, on_host] = results_[scores.size(0)];
    if (!all.defined()) {
      all = scores.new_empty({scores.size(0), scores.size(1), 4 + scores.size(2)});
      listed = all.new_zeros({all.size(0), capacity + 1, all.size(2)});
      on_host = at::empty(listed.sizes(), at::TensorOptions().pinned_memory(runtime_.device.is_cuda()));
    }
    at::cat_out(all, {decoded.boxes, scores}, 2);
    const Tensor places = at::where(passes, ranks - 1, capacity).clamp_max(capacity);  // the rest fall on the last row
    listed.scatter_(1, places.unsqueeze(2).expand_as(all), all);
    listed.select(1, capacity).select(1, 0).copy_(ranks.select(1, -1));
  }

  ops::Plan plan_;
  const nn::Head& head_;
  Runtime runtime_;
  Tensor priors_, threshold_;
  std::map<std::int64_t, Results> results_;
  Replayer::Work work_;
  std::optional<c10::Stream> stream_;
};

}  // namespace

std::unique_ptr<Backend> make_plain_backend(nn::Network& network, const Runtime& runtime) {
  return std::make_unique<PlainBackend>(network, runtime);
}

std::unique_ptr<Backend> make_aten_backend(ops::Plan plan, const nn::Head& head, const Runtime& runtime,
                                           bool as_graph) {
  for (ops::Node& node : plan.nodes)
    if (node.op == ops::Op::conv) node.weight = node.weight.to(runtime.type), node.bias = node.bias.to(runtime.type);
  return std::make_unique<DeviceBackend>(std::move(plan), head, runtime, as_graph);
}

Tensor run_node(const ops::Plan& plan, const ops::Node& node, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs[0];
  const auto activated = [&](Tensor y) { return node.silu ? at::silu_(y) : y; };
  switch (node.op) {
    case ops::Op::conv: {
      if (PathScope::current() != Path::plain && ops::wants_fine_items(x)) {
        Tensor y = ops::with_pixel_pitch(ops::conv(x, node.weight, {}, node.stride, node.padding));
        ops::finish_conv(y, node.bias.to(y.scalar_type()), node.silu, inputs.size() > 1 ? inputs[1] : Tensor());
        return y;
      }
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
