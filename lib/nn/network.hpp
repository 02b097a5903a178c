#pragma once

#include "nn/families.hpp"
#include "nn/head.hpp"
#include "nn/layout.hpp"

namespace floret::nn {

/// A whole detector network. Layer i is named "model.i".
class Network : public Module {
 public:
  explicit Network(ModelConfig config, std::uint64_t seed = 0);

  /// Takes RGB from 0 to 1, with sides that are multiples of 32.
  RawOutput forward(const Tensor& images) { return head_->assemble(head_maps(images)); }
  /// `visit` sees each layer's result, with its index, and may replace it.
  std::vector<Tensor> head_maps(const Tensor& images, const std::function<void(int, Tensor&)>& visit = {});

  /// With nothing left to a default that a later release could change.
  const ModelConfig& config() const { return config_; }
  const Family& family() const { return family_of(config_); }
  const Head& head() const { return *head_; }
  const std::vector<LayerSpec>& layers() const { return specs_; }

  /// Whether each block is; see Block::is_replayable.
  bool is_replayable() const;
  /// Whether only ungrouped convolutions read the image, so that it may have a channel of padding.
  bool convolves_input() const;

  /// Keeps the weights and the statistics of the first `count` layers as they are. Call it after train().
  void freeze(int count);

  /// A tensor's name in terms that hold across variants of the model: the layer's role and, in the head, the stride.
  std::string role_name(const std::string& tensor_name) const;

  /// The index in a tensor's name, "model.i.…".
  static int layer_of(const std::string& tensor_name);

  std::int64_t parameter_count() const;

 private:
  struct Layer {
    std::shared_ptr<Block> block, attention;  ///< A concatenation has no block
    int last_reader = 0;
  };

  ModelConfig config_;
  std::vector<LayerSpec> specs_;
  std::vector<Layer> layers_;  ///< Without the head
  std::shared_ptr<Head> head_;
};

}  // namespace floret::nn
