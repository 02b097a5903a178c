// Registers squeeze-and-excitation attention (Hu et al., 2018), then trains, validates and exports a small YOLOv8 with
// it.

#include <floret/extend.hpp>

#include <torch/nn/modules/linear.h>

#include <iostream>

class SqueezeExcitation : public floret::nn::Block {
 public:
  explicit SqueezeExcitation(const floret::nn::BlockSpec& spec)
      : squeeze_(register_module("squeeze", torch::nn::Linear(spec.inputs, spec.inputs / 4))),
        excite_(register_module("excite", torch::nn::Linear(spec.inputs / 4, spec.inputs))) {}

  at::Tensor forward(const at::Tensor& x) override {
    const at::Tensor gates = excite_(squeeze_(x.mean({2, 3})).relu()).sigmoid();
    return x * gates.unsqueeze(2).unsqueeze(3);
  }

 private:
  torch::nn::Linear squeeze_, excite_;
};

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: custom_attention DATA NEW_FOLDER\n";
    return 2;
  }
  floret::register_attention<SqueezeExcitation>("se");

  floret::TrainOptions options{.data = argv[1], .epochs = 12, .input_size = {160, 160}};
  options.settings().apply(floret::load_config("models", "yolov8n"), "yolov8n");
  options.model.attention = "se";
  options.optimiser.nominal_batch = options.batch;
  const std::filesystem::path folder = argv[2];
  const std::filesystem::path weights = folder / "best.safetensors";
  floret::train(options, folder);

  const floret::Scores scores = floret::validate({.data = argv[1], .weights = weights, .split = "test"}).scores;
  std::cout << "AP50 on the test split: " << scores.all.ap50 << '\n';
  floret::export_onnx(weights, folder / "best.onnx", {});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
