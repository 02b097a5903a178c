#pragma once

#include <opencv2/core/types.hpp>

#include "core/box.hpp"
#include "loss/box_losses.hpp"
#include "nn/head.hpp"

namespace floret::loss {

/// The labels of each image of a batch, in pixels.
using BatchLabels = std::vector<std::vector<Label>>;

/// A family's loss, in two halves, so that the device's half has fixed shapes and never waits for the host.
class DetectionLoss {
 public:
  /// `options.wiou_momentum` must be set if the box loss is WIoUv3.
  DetectionLoss(LossOptions options, kernels::CellGrid grid, at::Device device);
  virtual ~DetectionLoss() = default;

  /// The host's half: tensors on the CPU, padded to one of a few sizes. Safe to call from several threads.
  virtual std::vector<Tensor> targets(const BatchLabels& labels) const = 0;
  /// A value for each of `term_names`, with its gain. Training differentiates their sum times the batch size.
  virtual Tensor terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const = 0;
  /// Each becomes the column "NAME_loss" of results.csv.
  virtual std::vector<std::string> term_names() const = 0;

  /// WIoUv3's running mean.
  const Tensor& running_mean() const { return running_mean_; }

 protected:
  const LossOptions& options() const { return options_; }
  const kernels::CellGrid& grid() const { return grid_; }
  /// Pairs where `counted` is false are replaced by harmless ones, so padding cannot make a gradient NaN.
  BoxLossValues box_loss(const Tensor& predicted, const Tensor& target, const Tensor& counted,
                         double added_height) const;
  /// The capacity to pad `count` rows to.
  static std::int64_t padded(std::size_t count);

 private:
  LossOptions options_;
  kernels::CellGrid grid_;
  Tensor running_mean_;
};

/// The loss of the model's family. `model` must have its anchors, as a built network's config does.
std::unique_ptr<DetectionLoss> make_loss(const ModelConfig& model, const std::vector<int>& strides, cv::Size input,
                                         const LossOptions& options, at::Device device);

}  // namespace floret::loss
