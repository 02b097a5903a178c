#include "eval/engine.hpp"
#include "runtime/detector/opened_model.hpp"

namespace floret::runtime {
namespace {

struct OwnedNetwork {
  std::shared_ptr<nn::Network> network;
};

/// The network is a base, so that it outlives the engine.
class OwningEngine : private OwnedNetwork, public eval::Engine {
 public:
  OwningEngine(const nn::Weights& weights, const device::Runtime& runtime, const std::string& precision)
      : OwnedNetwork{weights.build(runtime.device)},
        eval::Engine(*network, runtime, eval::usable_int8_ranges(weights, precision, runtime), /*long_lived=*/true) {}
};

}  // namespace

OpenedModel open_model(const fs::path& weights, const DetectorOptions& options) {
  const device::Runtime runtime = device::choose_runtime(
      {options.device, options.precision, options.path, options.threads}, device::Use::inference);
  const nn::Weights contents = nn::Weights::read(weights);
  return {std::make_unique<OwningEngine>(contents, runtime, options.precision), contents.names, contents.input_size,
          contents.confidence, contents.iou.value_or(nn::family_of(contents.model).defaults.predict_iou)};
}

}  // namespace floret::runtime
