#include "loss/detection_loss.hpp"

#include <bit>

#include "loss/fused_box_loss.hpp"
#include "loss/v5_loss.hpp"
#include "loss/v8_loss.hpp"
#include "nn/families.hpp"
#include "nn/step_seed.hpp"

namespace floret::loss {
namespace {

template <class Kind>
std::unique_ptr<DetectionLoss> make(const ModelConfig& model, const LossOptions& options, const kernels::CellGrid& grid,
                                    at::Device device) {
  return std::make_unique<Kind>(model, options, grid, device);
}

/// The losses that a family can name.
const auto& detection_losses() {
  static const std::map<std::string, decltype(&make<V8Loss>)> table{
      {"task-aligned", make<V8Loss>},
      {"anchor-matched", make<V5Loss>},
  };
  return table;
}

}  // namespace

DetectionLoss::DetectionLoss(LossOptions options, kernels::CellGrid grid, at::Device device)
    : options_(std::move(options)), grid_(grid), running_mean_(at::ones({}, device)) {}

BoxLossValues DetectionLoss::box_loss(const Tensor& predicted, const Tensor& target, const Tensor& counted,
                                      double added_height) const {
  const BoxLossContext context{options_, counted.to(at::kFloat), running_mean_};
  const ShippedBoxLoss* shipped = shipped_box_loss(options_.box);
  if (shipped && device::PathScope::current() == device::Path::tuned) {
    const BoxLossValues values = fused_box_loss(shipped->kind, predicted, target, counted, added_height);
    return shipped->kind == kernels::BoxLossKind::wiou1 ? focused(values, context) : values;
  }
  const auto draws = shipped ? nullptr : nn::StepSeed::next_draws();
  const Tensor real = counted.unsqueeze(-1);
  const Tensor harmless = at::arange(4, predicted.options());
  const BoxPairs pairs(at::where(real, predicted, harmless), at::where(real, target, harmless + 1), added_height);
  return box_losses().at(options_.box)(pairs, context);
}

std::int64_t DetectionLoss::padded(std::size_t count) {
  constexpr std::size_t least_capacity = 16;  // each capacity costs a GPU one more graph
  return std::bit_ceil(std::max(count, least_capacity));
}

std::unique_ptr<DetectionLoss> make_loss(const ModelConfig& model, const std::vector<int>& strides, cv::Size input,
                                         const LossOptions& options, at::Device device) {
  const kernels::CellGrid grid = nn::cell_grid(input.width, input.height, strides);
  return detection_losses().at(nn::family_of(model).loss)(model, options, grid, device);
}

}  // namespace floret::loss
