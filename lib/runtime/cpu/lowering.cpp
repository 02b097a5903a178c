#include "runtime/cpu/lowering.hpp"

#include <algorithm>
#include <set>

#include "plan/passes.hpp"
#include "runtime/cpu/conv_lowering.hpp"
#include "runtime/cpu/map_layers.hpp"

namespace floret::runtime::cpu {
namespace {

using plan::Node;
using plan::Op;
using Maps = std::span<const MapView>;

class Lowering {
 public:
  Lowering(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache, const FittedImage* source)
      : model_(model),
        plan_(model.plan),
        options_(options),
        kernels_(kernels::cpu::kernel_table(options.set)),
        maps_(plan_, options, lowered_.program),
        convs_(plan_, options, cache, source, lowered_.program, maps_) {}

  LoweredModel run() && {
    plan::Plan trunk = plan_;
    std::vector<std::vector<Node>> branches(model_.head.has_box_maps() ? model_.levels() : 0);
    for (std::size_t level = 0; level < branches.size(); ++level) branches[level] = plan::detach_branch(trunk, level);
    for (const Node& node : trunk.nodes) emit(node);

    std::vector<Place> outputs(plan_.outputs.size());
    for (std::size_t i = branches.size(); i < outputs.size(); ++i) outputs[i] = in_fp32(plan_.outputs[i]);
    lowered_.first_branch_step = lowered_.program.step_count();
    for (std::size_t level = 0; level < branches.size(); ++level) {
      emit_branch(branches[level], plan_.values[plan_.outputs[level]]);
      outputs[level] = in_fp32(plan_.outputs[level]);
    }
    lowered_.program.link(outputs, options_.threads);
    for (const Place& output : outputs) lowered_.outputs.push_back(lowered_.program.view(output));
    return std::move(lowered_);
  }

 private:
  Place in_fp32(int value) {
    if (value == 0) convs_.emit_input();
    return maps_.whole(value, Storage::fp32);
  }

  /// Logits and DySample's offsets are not rounded, and what only attention reads is not made bytes.
  Storage stored_type(int value) const {
    const std::vector<const Node*> readers = plan_.readers(value);
    const auto reads_offsets = [&](const Node* node) { return node->op == Op::dysample && node->inputs[1] == value; };
    if (std::ranges::all_of(readers, reads_offsets)) return Storage::fp32;
    const auto is_module = [](const Node* node) { return node->op == Op::module; };
    return std::ranges::all_of(readers, is_module) ? options_.float_type : convs_.input_type();
  }

  void emit_branch(const std::vector<Node>& convs, const plan::Value& boxes) {
    std::vector<int> radii(convs.size());
    std::ranges::transform(convs, radii.begin(), [](const Node& conv) { return conv.geometry.padding; });
    const BoxBranch& branch =
        *lowered_.branches.emplace_back(std::make_unique<BoxBranch>(int(boxes.shape[3]), int(boxes.shape[2]), radii));
    for (int i = 0; i < std::ssize(convs); ++i)
      convs_.emit(convs[i], stored_type(convs[i].outputs[0]), branch.cells_of(i));
  }

  /// Adds a step from `inputs` to a new place for `output`.
  void add_step(std::vector<Place> inputs, int output, const MakeLayer& make) {
    inputs.push_back(maps_.new_place(output, stored_type(output)));
    lowered_.program.add_step(std::move(inputs), make);
  }

  void emit(const Node& node) {
    const int output = node.outputs[0];
    if (maps_.holds(output)) return;  // an earlier layer has done its work
    if (node.op == Op::conv) return convs_.emit(node, stored_type(output));
    if (std::ranges::count(node.inputs, 0) > 0) convs_.emit_input();
    if (node.op == Op::concat || node.op == Op::slice || node.op == Op::upsample) return maps_.rearrange(node);
    if (node.op == Op::dysample) {
      const std::vector inputs{in_fp32(node.inputs[0]), maps_.whole(node.inputs[1], Storage::fp32, true)};
      return add_step(inputs, output, [this](Maps maps) { return make_dysample(kernels_, maps[0], maps[1], maps[2]); });
    }
    if (node.op == Op::module && node.block == plan::Block::foreign) return emit_foreign(node);

    const Place input = maps_.whole(node.inputs[0]);
    if (node.op == Op::add) {
      add_step({input, maps_.whole(node.inputs[1])}, output,
               [this](Maps maps) { return make_add(kernels_, maps[0], maps[1], maps[2]); });
    } else if (node.op == Op::affine) {
      add_step({input}, output, [this, node](Maps maps) { return make_affine(kernels_, node, maps[0], maps[1]); });
    } else if (node.op == Op::max_pool) {
      add_step({input}, output,
               [this, node](Maps maps) { return make_max_pool(kernels_, node.radius, maps[0], maps[1]); });
    } else if (node.block == plan::Block::cbam) {
      add_step({input}, output,
               [this, node](Maps maps) { return make_cbam(kernels_, node.parameters, maps[0], maps[1]); });
    } else {
      emit_ema(node, input);
    }
  }

  /// A residual sum that follows is done in the same pass.
  void emit_ema(const Node& node, const Place& input) {
    int output = node.outputs[0];
    std::vector places{input};
    const std::vector<const Node*> readers = plan_.readers(output);
    if (readers.size() == 1 && !plan_.is_output(output) && readers[0]->op == Op::add &&
        maps_.holds(readers[0]->inputs[1])) {
      places.push_back(maps_.whole(readers[0]->inputs[1]));
      output = readers[0]->outputs[0];
    }
    add_step(places, output, [this, node](Maps maps) {
      const auto residual = maps.size() > 2 ? std::optional(maps[1]) : std::nullopt;
      return make_ema(kernels_, node.parameters, maps[0], residual, maps.back());
    });
  }

  void emit_foreign(const Node& node) {
    const Place input = maps_.whole(node.inputs[0], options_.float_type);
    lowered_.program.add_step({input, maps_.new_place(node.outputs[0], options_.float_type)},
                              options_.foreign_block(node));
  }

  const plan::Model& model_;
  const plan::Plan& plan_;
  const ExecutorOptions& options_;
  KernelTable kernels_;
  LoweredModel lowered_;
  MapStore maps_;
  ConvLowering convs_;
};

}  // namespace

LoweredModel lower(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache,
                   const FittedImage* source) {
  return Lowering(model, options, cache, source).run();
}

}  // namespace floret::runtime::cpu
