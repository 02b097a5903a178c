#include "eval/aten_backend.hpp"

#include "eval/plan_executor.hpp"
#include "ops/ops.hpp"

namespace floret::eval {
namespace {

/// Decodes every prediction with ATen, from head maps that `compute` gives.
class AtenBackend : public HostBackend {
 public:
  using Compute = std::function<std::vector<Tensor>(const Tensor& input)>;

  AtenBackend(Compute compute, const nn::Head& head, const device::Runtime& runtime)
      : compute_(std::move(compute)), head_(head), runtime_(runtime) {}

  std::vector<Predictions> run(const Tensor& rgb, double /*threshold*/) override {
    const nn::RawOutput raw = head_.assemble(compute_(ops::input_from_bytes(rgb.to(runtime_.device), runtime_.type)));
    if (!priors_.defined()) priors_ = head_.priors(raw.grid, runtime_.device);
    const nn::Decoded decoded = head_.decode(raw, priors_);
    const Tensor boxes = decoded.boxes.contiguous().cpu();
    const Tensor scores = decoded.scores().contiguous().cpu();
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) predictions[i] = {boxes[i], scores[i]};
    return predictions;
  }

 private:
  Compute compute_;
  const nn::Head& head_;
  device::Runtime runtime_;
  Tensor priors_;
};

}  // namespace

std::unique_ptr<HostBackend> make_plain_backend(nn::Network& network, const device::Runtime& runtime) {
  const auto compute = [&network](const Tensor& input) { return network.head_maps(input); };
  return std::make_unique<AtenBackend>(compute, network.head(), runtime);
}

std::unique_ptr<Backend> make_aten_backend(ops::RecordedPlan plan, const nn::Head& head,
                                           const device::Runtime& runtime) {
  plan.load(runtime.device, runtime.type);
  auto compute = [plan = std::move(plan)](const Tensor& input) { return run_plan(plan, input); };
  return std::make_unique<AtenBackend>(std::move(compute), head, runtime);
}

}  // namespace floret::eval
