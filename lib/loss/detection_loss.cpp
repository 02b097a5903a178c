#include "loss/detection_loss.hpp"

#include <bit>

#include "loss/fused_box_loss.hpp"
#include "loss/v5_loss.hpp"
#include "loss/v8_loss.hpp"
#include "nn/step_seed.hpp"

namespace floret::loss {

DetectionLoss::DetectionLoss(LossOptions options, ops::CellGrid grid, at::Device device)
    : options_(std::move(options)), grid_(grid), running_mean_(at::ones({}, device)) {}

BoxLossValues DetectionLoss::box_loss(const Tensor& predicted, const Tensor& target, const Tensor& counted,
                                      double added_height) const {
  const BoxLossContext context{options_, counted.to(at::kFloat), running_mean_};
  const ShippedBoxLoss* shipped = shipped_box_loss(options_.box);
  if (shipped && PathScope::current() == Path::tuned) {
    const BoxLossValues values = fused_box_loss(shipped->kind, predicted, target, counted, added_height);
    return shipped->kind == ops::BoxLossKind::wiou1 ? focused(values, context) : values;
  }
  const auto draws = shipped ? nullptr : nn::StepSeed::next_draws();
  const Tensor real = counted.unsqueeze(-1), harmless = at::arange(4, predicted.options());
  const BoxPairs pairs(at::where(real, predicted, harmless), at::where(real, target, harmless + 1), added_height);
  return box_losses().at(options_.box)(pairs, context);
}

std::int64_t DetectionLoss::padded(std::size_t count) { return std::bit_ceil(std::max<std::size_t>(count, 16)); }

std::unique_ptr<DetectionLoss> make_loss(const ModelConfig& model, const std::vector<int>& strides, cv::Size input,
                                         const LossOptions& options, at::Device device) {
  const ops::CellGrid grid = nn::cell_grid(input.width, input.height, strides);
  if (model.is_v5()) return std::make_unique<V5Loss>(options, grid, device, model.anchors);
  return std::make_unique<V8Loss>(options, grid, device);
}

}  // namespace floret::loss
