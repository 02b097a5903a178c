#include "eval/gpu/gpu_backend.hpp"

#include "device/replayer.hpp"
#include "eval/gpu/head_run.hpp"
#include "eval/gpu/plan_runner.hpp"

namespace floret::eval::gpu {
namespace {

class GpuBackend : public Backend {
 public:
  GpuBackend(ops::RecordedPlan plan, const nn::Head& head, const device::Runtime& runtime)
      : plan_(std::move(plan)),
        runtime_(runtime),
        pads_input_(prepare_weights(plan_, runtime)),
        head_(plan_, head, runtime),
        replayer_(runtime) {}

  std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images,
                                             const runtime::NmsOptions& nms) override {
    const int batch = static_cast<int>(images.size());
    const int room = Exchange::room_needed(images);
    const int most_boxes = head_.most_ranked(nms.every_class);
    Exchange& exchange =
        exchanges_
            .try_emplace({batch, room, nms.every_class}, batch, images[0].fit.input, room, most_boxes, runtime_.device)
            .first->second;
    exchange.write(images, nms);

    // Returns whether the batch needs the dense form.
    const auto run = [&](bool dense) {
      replayer_.run({batch, room, nms.every_class, dense}, [&] { launch_all(exchange, nms.every_class, dense); });
      device::current_stream(runtime_.device).synchronize();
      return std::ranges::any_of(exchange.downloaded_counts(),
                                 [&](const auto& counts) { return head_.overflows(counts); });
    };
    // The last batch's form is only a guess. The two round differently, and boxes must not depend on earlier frames.
    const bool is_crowded = run(was_crowded_);
    if (is_crowded != was_crowded_) run(is_crowded);
    was_crowded_ = is_crowded;
    return exchange.read();
  }

 private:
  void launch_all(const Exchange& exchange, bool every_class, bool dense) const {
    const Tensor input = exchange.upload(runtime_.type, pads_input_);
    HeadRun head(head_, exchange, input, every_class, dense);
    run_plan(plan_, input, [&](int output, const Tensor& map) { head.start_branches(output, map); });
    head.finish();
    exchange.download();
  }

  ops::RecordedPlan plan_;
  device::Runtime runtime_;
  bool pads_input_;
  HeadPlan head_;
  std::map<device::Replayer::Key, Exchange> exchanges_;
  device::Replayer replayer_;
  bool was_crowded_ = false;
};

}  // namespace

std::unique_ptr<Backend> make_backend(ops::RecordedPlan plan, const nn::Head& head, const device::Runtime& runtime) {
  return std::make_unique<GpuBackend>(std::move(plan), head, runtime);
}

}  // namespace floret::eval::gpu
