// floret's whole command line, with one more backbone block and one more box loss:
//   custom_cli train --data field --model yolov8n --set model.backbone_block=separable --set loss.box=diou --out run

#include <floret/extend.hpp>

using floret::nn::Conv;

/// A depthwise separable convolution (Howard et al., 2017), with a residual.
class Separable : public floret::nn::Block {
 public:
  explicit Separable(const floret::nn::BlockSpec& spec)
      : depthwise_(
            add<Conv>("depthwise", spec.inputs, spec.inputs, 3, 1, floret::nn::ConvOptions{.groups = spec.inputs})),
        pointwise_(add<Conv>("pointwise", spec.inputs, spec.outputs)) {}

  at::Tensor forward(const at::Tensor& x) override {
    const at::Tensor y = pointwise_->forward(depthwise_->forward(x));
    return y.size(1) == x.size(1) ? x + y : y;
  }

 private:
  std::shared_ptr<Conv> depthwise_;
  std::shared_ptr<Conv> pointwise_;
};

/// Distance-IoU (Zheng et al., 2020).
floret::loss::BoxLossValues diou(const floret::loss::BoxPairs& pairs, const floret::loss::BoxLossContext& /*context*/) {
  constexpr double eps = 1e-7;
  const at::Tensor loss = 1 - pairs.iou + pairs.distance_squared / (pairs.diagonal_squared + eps);
  return {.loss = loss, .quality = pairs.iou.detach()};
}

int main(int argc, char** argv) {
  floret::register_block<Separable>("separable");
  floret::register_box_loss("diou", diou);
  return floret::run_cli(argc, argv);
}
