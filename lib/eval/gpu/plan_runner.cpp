#include "eval/gpu/plan_runner.hpp"

#include <set>

#include "eval/plan_executor.hpp"
#include "kernels/input.hpp"
#include "kernels/scatter.hpp"
#include "ops/visits.hpp"

namespace floret::eval::gpu {
namespace {

using plan::Node;
using plan::Op;

/// A map that takes a result's channels from `first`.
struct Target {
  Tensor map;
  int first = 0;
};

template <class T, class Source>
void scatter(at::IntArrayRef shape, const Source& source, const std::vector<Target>& targets) {
  kernels::Scatter<T, Source> visit{source, {}};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [map, first] = targets[i];
    visit.destinations[i] = {ops::map_of<T>(map), first, first + static_cast<int>(map.size(1))};
  }
  ops::visit_on_gpu(targets.front().map.device(), shape, visit);
}

Tensor bare_conv(const ops::RecordedPlan& plan, const Node& conv, const Tensor& x, int padding) {
  plan::ConvGeometry geometry = conv.geometry;
  geometry.padding = padding;
  return ops::with_pixel_pitch(ops::uncounted_conv(x, plan.loaded_for(conv).weight, {}, geometry));
}

void finish_conv(const ops::RecordedPlan& plan, const Node& conv, const Tensor& y, const Tensor& residual,
                 const std::vector<Target>& targets) {
  const kernels::ChannelTable bias = ops::table_of(plan.loaded_for(conv).bias);
  ops::with_element_type(y, [&]<class T>(T) {
    const kernels::Map<T> added = residual.defined() ? ops::map_of<T>(residual) : kernels::Map<T>{};
    scatter<T>(y.sizes(), kernels::FinishedConv<T>{ops::map_of<T>(y), added, bias, conv.activation}, targets);
  });
}

/// One pass through a plan.
class PlanRun {
 public:
  PlanRun(const ops::RecordedPlan& plan, const Tensor& input)
      : plan_(plan), batch_(input.size(0)), options_(input.options()), values_(plan.values.size()) {
    values_[0] = input;
  }

  void run(const std::function<void(int, const Tensor&)>& on_output) {
    announce(0, on_output);
    for (const Node& node : plan_.nodes) {
      run_one(node);
      announce(node.outputs[0], on_output);
      for (const int input : node.inputs)
        if (plan_.readers(input).back() == &node) values_[input].reset();
    }
  }

 private:
  void announce(int value, const std::function<void(int, const Tensor&)>& on_output) const {
    for (int i = 0; i < std::ssize(plan_.outputs); ++i)
      if (plan_.outputs[i] == value) on_output(i, values_[value]);
  }

  void run_one(const Node& node) {
    const int result = node.outputs[0];
    if (node.op == Op::concat) return complete(node);
    if (node.op == Op::conv) return convolve(node);
    if (node.op == Op::upsample || node.op == Op::max_pool) return resample(node);
    if (values_[result].defined()) return;  // a slice that was written with the whole
    std::vector<Tensor> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), [&](int input) { return values_[input]; });
    values_[result] = run_node(plan_, node, inputs);
  }

  void convolve(const Node& conv) {
    const Tensor y = bare_conv(plan_, conv, values_[conv.inputs[0]], conv.geometry.padding);
    const Tensor residual = conv.inputs.size() > 1 ? ops::with_pixel_pitch(values_[conv.inputs[1]]) : Tensor();
    finish_conv(plan_, conv, y, residual, targets_for(conv.outputs[0], y));
  }

  void resample(const Node& node) {
    const Tensor x = ops::with_pixel_pitch(values_[node.inputs[0]]);
    const std::vector<std::int64_t> shape = shape_of(node.outputs[0]);
    const std::vector<Target> targets = targets_for(node.outputs[0], {});
    ops::with_element_type(x, [&]<class T>(T) {
      if (node.op == Op::upsample)
        scatter<T>(shape, kernels::Upsampled<T>{ops::map_of<T>(x), int(x.size(3))}, targets);
      else
        scatter<T>(shape, kernels::Pooled<T>{ops::map_of<T>(x), ops::shape_of(shape), node.radius}, targets);
    });
  }

  /// Copies the parts that were not written in place.
  void complete(const Node& concat) {
    for (std::size_t part = 0; part < concat.inputs.size(); ++part)
      if (!written_.contains({&concat, part})) place_in(concat, part).copy_(values_[concat.inputs[part]]);
  }

  std::vector<std::int64_t> shape_of(int value) const {
    std::vector<std::int64_t> shape = plan_.values[value].shape;
    shape[0] = batch_;
    return shape;
  }

  Tensor place_in(const Node& concat, std::size_t part) {
    Tensor& whole = values_[concat.outputs[0]];
    if (!whole.defined()) whole = ops::empty_map(shape_of(concat.outputs[0]), options_);
    int first = 0;
    for (std::size_t before = 0; before < part; ++before) first += plan_.channels(concat.inputs[before]);
    return whole.narrow(1, first, plan_.channels(concat.inputs[part]));
  }

  /// Where a kernel should write `value` for all its readers. `own` is a map that it may write to, if there is one.
  std::vector<Target> targets_for(int value, const Tensor& own) {
    std::vector<Target> targets;
    const bool by_runs = plan_.channels(value) % kernels::run_length == 0;
    bool needs_whole = wants_own_map(value);
    for (const Node* reader : plan_.readers(value)) {
      if (reader->op != Op::slice) continue;
      const int slice = reader->outputs[0];
      const bool is_aligned =
          reader->first_channel % kernels::run_length == 0 && plan_.channels(slice) % kernels::run_length == 0;
      if (!by_runs || is_aligned) add_targets(slice, reader->first_channel, targets);
      needs_whole |= !values_[slice].defined();
    }
    add_places(value, 0, targets);
    if (needs_whole || targets.empty() || !(values_[value].defined() || feeds_only_slices(value))) {
      values_[value] = own.defined() ? own : ops::empty_map(shape_of(value), options_);
      targets.push_back({values_[value]});
    }
    return targets;
  }

  /// One is kept for the whole result.
  static bool has_room(const std::vector<Target>& targets) { return targets.size() + 1 < kernels::most_destinations; }

  void add_targets(int slice, int first, std::vector<Target>& targets) {
    add_places(slice, first, targets);
    if (!wants_own_map(slice) || !has_room(targets)) return;
    values_[slice] = ops::empty_map(shape_of(slice), options_);
    targets.push_back({values_[slice], first});
  }

  /// Adds the value's places in concatenations. Any of them can then stand for the value.
  void add_places(int value, int first, std::vector<Target>& targets) {
    for (const Node* reader : plan_.readers(value)) {
      for (std::size_t part = 0; reader->op == Op::concat && part < reader->inputs.size(); ++part) {
        if (reader->inputs[part] != value || !has_room(targets)) continue;
        const Tensor place = place_in(*reader, part);
        if (!ops::has_pixel_pitch(place)) continue;
        targets.push_back({place, first});
        written_.emplace(reader, part);
        values_[value] = place;
      }
    }
  }

  /// Whether a reader would copy it if it lay inside a wider map, as cuDNN does.
  bool wants_own_map(int value) const {
    const auto takes_any_pitch = [&](const Node* reader) {
      if (reader->op == Op::conv) return reader->inputs[0] != value;
      return reader->op == Op::concat || reader->op == Op::slice || reader->op == Op::max_pool ||
             reader->op == Op::upsample;
    };
    return plan_.is_output(value) || !std::ranges::all_of(plan_.readers(value), takes_any_pitch);
  }

  bool feeds_only_slices(int value) const {
    return std::ranges::all_of(plan_.readers(value), [](const Node* reader) { return reader->op == Op::slice; });
  }

  const ops::RecordedPlan& plan_;
  std::int64_t batch_;
  at::TensorOptions options_;
  std::vector<Tensor> values_;
  std::set<std::pair<const Node*, std::size_t>> written_;  ///< Parts of concatenations
};

}  // namespace

bool prepare_weights(ops::RecordedPlan& plan, const device::Runtime& runtime) {
  plan.load(runtime.device, runtime.type);
  const auto takes_padding = [](const Node* reader) {
    return reader->op == Op::conv && reader->inputs.size() == 1 && reader->geometry.groups == 1;
  };
  if (!std::ranges::all_of(plan.readers(0), takes_padding)) return false;
  for (const Node* conv : plan.readers(0)) {
    Tensor& weight = plan.loaded.at(conv->outputs[0]).weight;
    weight = ops::padded_to_input(weight, kernels::padded_input_channels);
  }
  return true;
}

Tensor run_conv(const ops::RecordedPlan& plan, const Node& conv, const Tensor& x, int padding) {
  Tensor y = bare_conv(plan, conv, x, padding);
  finish_conv(plan, conv, y, {}, {{y}});
  return y;
}

void run_plan(const ops::RecordedPlan& plan, const Tensor& input,
              const std::function<void(int, const Tensor&)>& on_output) {
  PlanRun(plan, input).run(on_output);
}

}  // namespace floret::eval::gpu
