#include "loss/box_losses.hpp"

#include <floret/extend.hpp>

#include <numbers>

namespace floret::loss {
namespace {

constexpr double eps = kernels::iou_eps;

Tensor x_of(const Tensor& pair) { return pair.select(-1, 0); }
Tensor y_of(const Tensor& pair) { return pair.select(-1, 1); }
Tensor sum_of(const Tensor& pair) { return x_of(pair) + y_of(pair); }
Tensor product_of(const Tensor& pair) { return x_of(pair) * y_of(pair); }

/// Distance-IoU (Zheng et al., 2020), which CIoU and EIoU extend.
Tensor diou_loss(const BoxPairs& p) { return 1 - p.iou + p.distance_squared / (p.diagonal_squared + eps); }

/// Zhang et al., 2022, without the focal factor.
Tensor eiou_loss(const BoxPairs& p) {
  return diou_loss(p) + sum_of((p.size2 - p.target_size2).square() / (p.enclosing2.square() + eps));
}

/// Gevorgyan, 2022.
Tensor siou_loss(const BoxPairs& p) {
  const Tensor offset2 = p.offset2 + eps;
  const Tensor gamma =
      2 - 2 * product_of(offset2).abs() / sum_of(offset2.square()).clamp_min(kernels::least_square_offset);
  const Tensor distance = 2 - sum_of(at::exp(-gamma.unsqueeze(-1) * (offset2 / p.enclosing2).square()));
  const Tensor mismatch = (p.size2 - p.target_size2).abs() / at::maximum(p.size2, p.target_size2);
  return 1 - p.iou + (distance + sum_of((1 - at::exp(-mismatch)).pow(4))) / 2;
}

Tensor exact_iou(const BoxPairs& p) { return p.intersection / p.exact_union.clamp_min(kernels::least_area); }

}  // namespace

/// Tong et al., 2023. The WED-YOLO paper drops the marks for stopped gradients; both the outlier degree and the
/// enclosing diagonal are constants here, as in the original.
BoxLossValues focused(const BoxLossValues& wiou1, const BoxLossContext& context) {
  const Tensor plain_loss = 1 - wiou1.quality;
  if (context.training) {
    // NaN if there are no pairs, which leaves the mean as it is.
    const Tensor batch_mean = (plain_loss * context.counted).sum() / context.counted.sum();
    const Tensor updated = context.running_mean.lerp(batch_mean, context.options.wiou_momentum.value());
    context.running_mean.copy_(at::where(updated.isfinite(), updated, context.running_mean));
  }
  const Tensor outlier_degree = plain_loss / context.running_mean;
  const double alpha = context.options.wiou_alpha;
  const double delta = context.options.wiou_delta;
  return {wiou1.loss * outlier_degree / (delta * at::exp(std::log(alpha) * (outlier_degree - delta))), wiou1.quality};
}

BoxLossValues ShippedBoxLoss::operator()(const BoxPairs& pairs, const BoxLossContext& context) const {
  using Kind = kernels::BoxLossKind;
  if (kind == Kind::wiou1) return focused({wiou1_loss(pairs), exact_iou(pairs).detach()}, context);
  static const std::map<Kind, Tensor (*)(const BoxPairs&)> functions{
      {Kind::ciou, ciou_loss}, {Kind::eiou, eiou_loss}, {Kind::siou, siou_loss}};
  const Tensor loss = functions.at(kind)(pairs);
  return {loss, 1 - loss.detach()};
}

const ShippedBoxLoss* shipped_box_loss(const std::string& name) {
  return box_losses().at(name).target<ShippedBoxLoss>();
}

BoxPairs::BoxPairs(const Tensor& predicted, const Tensor& target, double added_height) {
  const std::vector<Tensor> a = predicted.chunk(2, -1);
  const std::vector<Tensor> b = target.chunk(2, -1);
  const Tensor added = added_height * at::arange(2, predicted.options());
  size2 = a[1] - a[0] + added;
  target_size2 = b[1] - b[0] + added;
  enclosing2 = at::maximum(a[1], b[1]) - at::minimum(a[0], b[0]);
  offset2 = (b[0] + b[1] - a[0] - a[1]) / 2;
  intersection = product_of((at::minimum(a[1], b[1]) - at::maximum(a[0], b[0])).clamp_min(0));
  iou = intersection / (product_of(size2) + product_of(target_size2) - intersection + eps);
  distance_squared = sum_of(offset2.square());
  diagonal_squared = sum_of(enclosing2.square());
  exact_union = product_of(a[1] - a[0]) + product_of(b[1] - b[0]) - intersection;
}

Tensor ciou_loss(const BoxPairs& p) {
  const auto angle = [](const Tensor& size2) { return at::atan(x_of(size2) / y_of(size2)); };
  const Tensor v = 4 / (std::numbers::pi * std::numbers::pi) * (angle(p.target_size2) - angle(p.size2)).square();
  return diou_loss(p) + v * (v / (v - p.iou + (1 + eps))).detach();
}

Tensor wiou1_loss(const BoxPairs& p) {
  return (1 - exact_iou(p)) * at::exp(p.distance_squared / p.diagonal_squared.detach().clamp_min(kernels::least_area));
}

std::map<std::string, BoxLoss>& box_losses() {
  static std::map<std::string, BoxLoss> table{{"ciou", ShippedBoxLoss{kernels::BoxLossKind::ciou}},
                                              {"eiou", ShippedBoxLoss{kernels::BoxLossKind::eiou}},
                                              {"siou", ShippedBoxLoss{kernels::BoxLossKind::siou}},
                                              {"wiou3", ShippedBoxLoss{kernels::BoxLossKind::wiou1}}};
  return table;
}

}  // namespace floret::loss

namespace floret {

void register_box_loss(const std::string& name, loss::BoxLoss function) {
  loss::box_losses()[name] = std::move(function);
}

}  // namespace floret
