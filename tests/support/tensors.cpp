#include "support/tensors.hpp"

#include "core/json.hpp"
#include "device/cuda.hpp"

namespace floret::test {

nn::TensorMap golden(const std::string& name, at::Device device) {
  nn::TensorMap tensors = nn::TensorFile::read(source_file("tests/golden/" + name + ".safetensors")).tensors;
  for (auto& entry : tensors) entry.second = entry.second.to(device);
  return tensors;
}

Json golden_json(const std::string& name) { return read_json(source_file("tests/golden/" + name + ".json")); }

nn::TensorMap below(const nn::TensorMap& tensors, const std::string& prefix) {
  nn::TensorMap found;
  for (const auto& [name, tensor] : tensors)
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
  return found;
}

double error(const Tensor& got, const Tensor& expected) {
  if (got.sizes() != expected.sizes()) return INFINITY;
  if (got.numel() == 0) return 0;
  const Tensor truth = expected.detach().cpu().to(at::kDouble);
  const double difference = (got.detach().cpu().to(at::kDouble) - truth).abs().max().item<double>();
  if (std::isnan(difference)) return INFINITY;
  return difference == 0 ? 0 : difference / truth.abs().max().item<double>();
}

std::vector<device::Runtime> runtimes() {
  std::vector<device::Runtime> all{{at::kCPU, at::kFloat, device::Path::plain},
                                   {at::kCPU, at::kFloat, device::Path::tuned}};
  if (device::cuda::device_count() == 0) return all;
  for (const char* path : {"plain", "tuned"})
    all.push_back(device::choose_runtime({.device = "cuda", .precision = "fp32", .path = path}, device::Use::training));
  return all;
}

device::Runtime gpu_runtime(at::ScalarType type) {
  if (device::cuda::device_count() == 0) SKIP("there is no GPU");
  return device::choose_runtime({.device = "cuda", .precision = device::format_name(type), .path = "tuned"},
                                device::Use::inference);
}

nn::Weights golden_weights(const std::string& name) {
  nn::Weights weights{.model = {.width = name == "v8" ? 1.0 / 64 : 3.0 / 128, .classes = 3, .ema_groups = 2},
                      .names = {"bud", "bloom", "wilted"}};
  ModelConfig& model = weights.model;
  if (name == "v5" || name == "cyolo") model.family = "v5";
  if (name == "v8p2" || name == "wed") {
    model.p2 = true;
    model.bins = 4;
  }
  if (name == "wed") {
    model.backbone_block = "c2f-ema";
    model.upsample = "dysample";
  }
  if (name == "cyolo") model.attention = "cbam";
  weights.tensors = golden(model.family + (model.p2 ? "p2" : "") + "_weights");
  if (name == "wed" || name == "cyolo") weights.tensors.merge(golden(name + "_extra_weights"));
  return weights;
}

loss::BatchLabels labels_from(const Tensor& rows, int images, cv::Size size) {
  loss::BatchLabels labels(images);
  const Tensor on_cpu = rows.cpu();
  for (int i = 0; i < rows.size(0); ++i) {
    const auto row = on_cpu.accessor<float, 2>()[i];
    const float x = row[2] * size.width;
    const float y = row[3] * size.height;
    const float w = row[4] * size.width;
    const float h = row[5] * size.height;
    labels.at(static_cast<int>(row[0]))
        .push_back({{x - w / 2, y - h / 2, x + w / 2, y + h / 2}, static_cast<int>(row[1])});
  }
  return labels;
}

std::vector<Tensor> moved(std::vector<Tensor> tensors, at::Device device) {
  for (Tensor& tensor : tensors) tensor = tensor.to(device);
  return tensors;
}

}  // namespace floret::test
