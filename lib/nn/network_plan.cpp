#include "nn/network_plan.hpp"

#include "nn/registry.hpp"
#include "ops/recorder.hpp"
#include "plan/passes.hpp"
#include "plan/stored_plan.hpp"

namespace floret::nn {
namespace {

std::vector<std::string> programs_modules_in(const ModelConfig& config) {
  std::vector<std::string> names{config.backbone_block, config.upsample, config.attention};
  std::erase_if(names, [](const std::string& name) { return !programs_own_modules().contains(name); });
  return names;
}

bool is_foreign(const plan::Node& node) { return node.op == plan::Op::module && node.block == plan::Block::foreign; }

}  // namespace

ops::RecordedPlan record_plan(Network& network, cv::Size size, at::Device device) {
  const at::NoGradGuard no_gradient;
  const Tensor input = ops::from_nhwc(at::empty({1, size.height, size.width, 3}, device));
  ops::Recorder recorder(input, ops::Recorder::Depth::blocks, network.state());
  return recorder.finish(network.head_maps(input));
}

plan::Model model_for_executor(plan::Plan plan, const Head& head) {
  plan::absorb_ema_branches(plan);
  return {std::move(plan), head.layout(), head.anchor_sizes()};
}

void store_plan(Network& network, cv::Size input_size, TensorFile& file) {
  // floret's own modules have the same plan at every size, and a small one is recorded faster.
  const cv::Size small_size{64, 64};
  const std::vector<std::string> programs_modules = programs_modules_in(network.config());
  const device::PathScope path(device::Path::plain);
  const plan::Model model = model_for_executor(
      record_plan(network, programs_modules.empty() ? small_size : input_size, at::kCPU), network.head());
  if (std::ranges::any_of(model.plan.nodes, is_foreign)) {
    file.metadata["plan"] = to_text({{"foreign_modules", programs_modules}});
    return;
  }

  // An array that is a whole tensor of the network shares its memory.
  std::map<std::pair<const void*, std::vector<std::int64_t>>, std::string> names;
  for (const auto& [name, tensor] : network.state()) {
    const Tensor ordered = tensor.dim() == 4 ? ops::to_nhwc(tensor) : tensor;
    if (ordered.is_contiguous()) names[{ordered.const_data_ptr(), ordered.sizes().vec()}] = name;
  }
  int own_tensors = 0;
  const auto name_array = [&](const plan::Array& array) {
    if (const auto found = names.find({array.first.get(), array.shape}); found != names.end()) return found->second;
    std::string name = plan::own_tensor_prefix + std::to_string(own_tensors);
    ++own_tensors;
    file.tensors[name] = ops::as_tensor(array);
    return name;
  };
  Json stored = plan::to_stored(model, name_array);
  stored["predict_iou"] = network.family().defaults.predict_iou;
  file.metadata["plan"] = to_text(stored);
}

}  // namespace floret::nn
