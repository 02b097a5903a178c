#include "check/check_device.hpp"

#include <ranges>
#include <set>

#include "check/kernel_checks.hpp"
#include "check/network_checks.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "device/streams.hpp"
#include "nn/families.hpp"

namespace floret::check {
namespace {

struct PlannedCheck {
  std::string name;
  device::NeededBy needed_by;
  std::function<Measurement()> run;
};

/// The checks in order of need, so that a fault in a kernel cannot hide the verdict on a slower path.
class CheckList {
 public:
  CheckList(const RuntimeOptions& options, const std::vector<TrainOptions>& runs) {
    RuntimeOptions tuned = options;
    tuned.path = "tuned";
    training_ = device::choose_runtime(tuned, device::Use::training);
    inference_ = device::choose_runtime(tuned, device::Use::inference);

    add("LibTorch alone", device::NeededBy::eager, [this] { return libtorch_alone(training_); });
    for (const TrainOptions& run : runs) add_kernels(run);
    for (const TrainOptions& run : runs) add_networks(run);
    std::ranges::stable_sort(checks_, {}, &PlannedCheck::needed_by);
  }

  const std::vector<PlannedCheck>& checks() const { return checks_; }
  at::Device device() const { return training_.device; }

 private:
  void add(const std::string& name, device::NeededBy needed_by, std::function<Measurement()> run) {
    if (names_.insert(name).second) checks_.push_back({name, needed_by, std::move(run)});
  }

  void add_kernels(const TrainOptions& run) {
    const auto add_kernel = [&](const std::string& name, auto function) {
      add(name, device::NeededBy::tuned, [this, run, function] { return function(run, training_); });
    };
    if (training_.device.is_cuda()) add_kernel("augmentation", augmentation);
    add_kernel("batch norm and SiLU", batch_norm);
    if (run.model.backbone_block.ends_with("-ema")) add_kernel("EMA", ema);
    if (run.model.upsample == "dysample") add_kernel("DySample", dysample);
    if (run.model.attention == "cbam") add_kernel("CBAM", cbam);
    add_kernel(fmt::format("{} loss with {}", run.model.family, run.loss.box), detection_loss);
  }

  void add_networks(const TrainOptions& run) {
    const std::string family = run.model.family;
    if (training_.device.is_cuda())
      add(family + " steps, plain graph", device::NeededBy::plain, [this, run] { return plain_graph(run, training_); });
    // Only fp32 shows a small error in a whole network's gradient.
    for (const at::ScalarType type : {at::kFloat, training_.type}) {
      device::Runtime runtime = training_;
      runtime.type = type;
      add(fmt::format("{} steps, tuned, {}", family, device::format_name(type)), device::NeededBy::tuned,
          [run, runtime] { return tuned_steps(run, runtime); });
    }
    add(family + " detection", device::NeededBy::tuned, [this, run] { return detection(run, inference_); });
  }

  device::Runtime training_, inference_;
  std::vector<PlannedCheck> checks_;
  std::set<std::string> names_;
};

void carry_out(const PlannedCheck& planned, at::Device device, device::DeviceCheck& result) {
  try {
    const device::OwnStream stream(device);
    const auto [agreement, ms, plain_ms] = planned.run();
    result.error = agreement.error;
    result.limit = agreement.limit;
    result.ms = ms;
    result.plain_ms = plain_ms;
    result.failure = agreement.holds()
                         ? ""
                         : fmt::format("its error is {:.2g}, and the limit {:.2g}", agreement.error, agreement.limit);
  } catch (const std::exception& error) {
    result.failure = cause_of(error);
  }
}

}  // namespace

TrainOptions small_check_run() { return {.batch = 4, .input_size = {128, 128}}; }

std::vector<TrainOptions> models_with_everything() {
  TrainOptions wide = small_check_run();
  wide.model = {.width = 0.125, .p2 = true, .backbone_block = "c2f-ema", .upsample = "dysample", .ema_groups = 4};
  wide.loss.box = "wiou3";
  std::vector<TrainOptions> runs{wide};
  // A family's networks are checked once, in its first run. At this width some maps have a number of channels that
  // 16-byte accesses cannot take.
  for (const nn::Family& family : nn::families() | std::views::drop(1))
    runs.emplace_back(small_check_run()).model = {.family = family.name, .width = 0.0625, .attention = "cbam"};
  for (const char* box : {"ciou", "eiou", "siou"}) runs.emplace_back(wide).loss.box = box;
  return runs;
}

device::DeviceReport check_device(const RuntimeOptions& runtime, const std::vector<TrainOptions>& runs,
                                  const std::function<void(const device::DeviceReport&)>& on_progress) {
  std::vector<TrainOptions> resolved = runs;
  for (TrainOptions& run : resolved) resolve_for_check(run);
  const CheckList list(runtime, resolved);
  device::DeviceReport report{device::check_subject(runtime)};
  for (const PlannedCheck& planned : list.checks()) report.checks.push_back({planned.name, planned.needed_by});

  const device::ExactGradientScope exact_gradients;
  for (std::size_t i = 0; i < report.checks.size(); ++i) {
    log_info("checking " + report.checks[i].name);
    report.checks[i].failure = "it crashed or hung";
    if (on_progress) on_progress(report);
    carry_out(list.checks()[i], list.device(), report.checks[i]);
  }
  return report;
}

}  // namespace floret::check
