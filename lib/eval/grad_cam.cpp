#include "eval/grad_cam.hpp"

#include <fmt/ranges.h>
#include <opencv2/imgproc.hpp>
#include <torch/csrc/autograd/autograd.h>

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "image/letterbox.hpp"
#include "nn/weights.hpp"

namespace floret::eval {
namespace {

/// The place of `word` among `names`, or the place that it spells.
int index_of(const std::string& word, const std::vector<std::string>& names, const char* kind) {
  if (const auto found = std::ranges::find(names, word); found != names.end()) return found - names.begin();
  for (int i = 0; i < std::ssize(names); ++i)
    if (word == std::to_string(i)) return i;
  reject("it has no {} '{}'; give a number from 0 to {}, or a name such as '{}'", kind, printable(word),
         names.size() - 1, printable(nearest_word(word, names)));
}

}  // namespace

SettingTable GradCamOptions::settings() {
  SettingTable table;
  table.add("explain.method", method, {"grad-cam", "hires-cam"},
            "weight a channel by its mean gradient, or cell by cell");
  table.add("explain.confidence", confidence, {0, 1}, "explain the predictions above this; auto is the weights' own");
  image::declare_input_size(table, "explain.imgsz", input_size);
  runtime.declare(table);
  return table;
}

struct GradCam::Model {
  GradCamOptions options;
  device::Runtime runtime;
  std::shared_ptr<nn::Network> network;
  std::set<int> layers;
  std::optional<int> class_id;
};

GradCam::GradCam(const fs::path& weights, GradCamOptions options) {
  options.settings().check();
  const nn::Weights contents = nn::Weights::read(weights);
  options.confidence = options.confidence.value_or(contents.confidence);
  options.input_size = options.input_size.value_or(contents.input_size);
  Model model{options, device::choose_runtime(options.runtime, device::Use::inference)};
  if (options.runtime.precision == "auto") model.runtime.type = at::kFloat;
  model.network = contents.build(model.runtime.device);
  for (const Tensor& parameter : model.network->parameters()) parameter.set_requires_grad(false);

  const std::vector<nn::LayerSpec>& specs = model.network->layers();
  std::vector<std::string> roles(specs.size() - 1);  // the head has no one map
  std::transform(specs.begin(), specs.end() - 1, roles.begin(), std::mem_fn(&nn::LayerSpec::role));
  with_origin(weights.string(), [&] {
    for (const std::string& layer : options.layers) model.layers.insert(index_of(layer, roles, "layer"));
    if (!options.class_name.empty()) model.class_id = index_of(options.class_name, contents.names, "class");
  });
  if (model.layers.empty()) model.layers.insert(specs.back().inputs.begin(), specs.back().inputs.end());
  model_ = std::make_shared<Model>(std::move(model));
}

HeatMap GradCam::explain(const cv::Mat& image) const {
  const auto& [options, runtime, network, layers, class_id] = *model_;
  const image::Letterbox fit = image::fit_letterbox(image.size(), *options.input_size, true);
  const Tensor rgb = at::empty({1, fit.input.height, fit.input.width, 3}, at::kByte);
  fit.apply(image, cv::Mat(fit.input, CV_8UC3, rgb.data_ptr()));

  const at::AutoGradMode with_gradient(true);
  const device::ExactGradientScope exact_gradients;
  std::vector<Tensor> maps;
  const auto keep = [&, &chosen = layers](int layer, Tensor& map) {
    if (!chosen.contains(layer)) return;
    if (!map.requires_grad()) map = map.detach().requires_grad_();
    maps.push_back(map);
  };
  const nn::Head& head = network->head();
  const Tensor all =
      head.decode(head.assemble(network->head_maps(ops::input_from_bytes(rgb.to(runtime.device), runtime.type), keep)))
          .scores()[0];
  const Tensor scores = class_id ? all.select(1, *class_id) : all.amax(1);
  const Tensor passes = scores > *options.confidence;
  HeatMap result{.predictions = passes.sum().item<int>()};
  constexpr double score_margin = 1e-7;  // from 0 and from 1, where the logit is infinite
  const Tensor target =
      (result.predictions > 0 ? scores.masked_select(passes) : scores.max()).logit(score_margin).sum();
  const std::vector<Tensor> gradients = torch::autograd::grad({target}, maps, {}, false, false, /*allow_unused=*/true);

  Tensor sum = at::zeros({fit.input.height, fit.input.width}, runtime.device);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weights = options.method == "grad-cam" ? gradients[i].mean({2, 3}, true) : gradients[i];
    sum += at::upsample_bilinear2d((weights * maps[i].detach()).sum(1, true).relu(), sum.sizes(), false)[0][0];
  }
  sum = sum.cpu();
  cv::resize(cv::Mat(fit.input, CV_32F, sum.data_ptr())(fit.content), result.heat, image.size());
  cv::normalize(result.heat, result.heat, 1, 0, cv::NORM_INF);
  return result;
}

std::string GradCam::describe() const {
  return fmt::format("layer{} {}; {}", model_->layers.size() > 1 ? "s" : "", fmt::join(model_->layers, ", "),
                     model_->class_id ? "class " + model_->options.class_name : "any class");
}

}  // namespace floret::eval
