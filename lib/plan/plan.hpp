#pragma once

#include <floret/activation.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace floret::plan {

/// Packed, row-major fp32 values in host memory. They never change, so copies share them.
struct Array {
  std::vector<std::int64_t> shape;
  std::shared_ptr<const float> first;  ///< Null if there is no array

  static Array of(std::vector<std::int64_t> shape, std::vector<float> values);
  explicit operator bool() const { return first != nullptr; }
  std::span<const float> values() const;
};

/// The same along both axes of the map.
struct ConvGeometry {
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int groups = 1;

  /// Whether each output reads every channel of a solid square of pixels.
  bool is_dense() const { return dilation == 1 && groups == 1; }
};

enum class Op {
  conv,    ///< With `weight`, `bias` and `geometry`; then `activation`; then plus a second input, if there is one
  affine,  ///< `weight` · x + `bias` by channel; then `activation`
  add,
  concat,
  slice,     ///< Channels from `first_channel`
  max_pool,  ///< Over the pixels within `radius`, at stride 1
  upsample,
  dysample,
  centres,  ///< The x and y of each cell's centre; only for export
  module,   ///< A block that runs whole
  aten      ///< One of LibTorch's operators; only for export
};

/// What a `module` is, for an executor that has its own kernels for it.
enum class Block {
  foreign,  ///< A program's own
  /// Its parameters, for one group of q channels, are the 1×1 convolution's weight and bias, the normalisation's, and
  /// the 3×3 convolution's. While it has a second input, that is the result of the last, whose parameters are then
  /// missing.
  ema,
  /// Its parameters are the weight and bias of each of the two linear layers, then the weight of the spatial
  /// convolution, and the scale and shift of its normalisation.
  cbam
};

inline constexpr double ema_eps = 1e-5;
inline constexpr int dysample_groups = 4;

struct Node {
  Op op;
  std::vector<int> inputs;  ///< Indices of values, as are the outputs
  std::vector<int> outputs;
  Array weight;  ///< A convolution's is [outputs, kernel, kernel, inputs of one group]
  Array bias;
  ConvGeometry geometry;
  Activation activation = Activation::none;
  int first_channel = 0;
  int radius = 0;
  int call = -1;  ///< For `module` and `aten`: the number under which the recorder keeps what to call
  Block block = Block::foreign;
  std::vector<Array> parameters;  ///< Of a `block`

  /// The side of a convolution's kernel.
  int kernel() const { return static_cast<int>(weight.shape[1]); }
};

struct Value {
  std::vector<std::int64_t> shape;  ///< A map's is [1, channels, height, width]
  std::string name;  ///< Made from the name of the nearest convolution's weight, so it is the same at every input size
};

/// A network for one input size, as a flat list of operations. It serves any batch size. Value 0 is the input, and
/// values are numbered in the order in which they are made.
struct Plan {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<int> outputs;

  int channels(int value) const { return static_cast<int>(values[value].shape[1]); }
  int input_height() const { return static_cast<int>(values[0].shape[2]); }
  int input_width() const { return static_cast<int>(values[0].shape[3]); }
  /// Null for the input and for constants.
  const Node* producer(int value) const;
  std::vector<const Node*> readers(int value) const;
  bool is_output(int value) const;
};

}  // namespace floret::plan
