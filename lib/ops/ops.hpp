#pragma once

// The operations that networks are made of. Maps are [batch, channels, height, width], laid out channels-last, in the
// runtime's number format; parameters stay in fp32 and are rounded as they are used.

#include <vector>

#include "device/runtime.hpp"
#include "plan/plan.hpp"

namespace floret::ops {

/// A map as [batch, height, width, channels], and back. Neither copies.
inline Tensor to_nhwc(const Tensor& map) { return map.permute({0, 2, 3, 1}); }
inline Tensor from_nhwc(const Tensor& pixels) { return pixels.permute({0, 3, 1, 2}); }

/// Packed 8-bit RGB, [batch, height, width, 3], as a network's input.
Tensor input_from_bytes(const Tensor& rgb, at::ScalarType type);

/// Likewise on a GPU, with a fourth channel of zeros. Only convolutions under SideConvolutions take it.
Tensor padded_input_from_bytes(const Tensor& rgb, at::ScalarType type);

/// A convolution's weight, with zeros for that fourth channel if its input has `channels` because of it.
Tensor padded_to_input(const Tensor& weight, std::int64_t channels);

/// `bias` may be undefined.
Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const plan::ConvGeometry& geometry = {});

/// ATen's convolution alone: neither recorded nor counted.
Tensor uncounted_conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const plan::ConvGeometry& geometry);
std::array<std::int64_t, 4> conv_shape(const Tensor& x, const Tensor& weight, const plan::ConvGeometry& geometry);

/// Applies one small convolution, [q, q, k, k], to each run of q channels, keeping the map's size.
Tensor conv_each_group(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Replaces each channel by the sum over its group.
Tensor sum_each_group(const Tensor& x, int groups);

/// Over the height (2), the width (3) or both, which are kept with size 1.
Tensor mean(const Tensor& x, at::IntArrayRef axes);

/// `scale` · x + `shift` by channel, in fp32.
Tensor affine(const Tensor& x, const Tensor& scale, const Tensor& shift);

/// May overwrite `x`, unless a gradient is being taken.
Tensor activate(Tensor x, Activation activation);

Tensor add(const Tensor& a, const Tensor& b);

/// Joins channels.
Tensor concat(const std::vector<Tensor>& maps);

/// The first and the second half of the channels.
std::vector<Tensor> halves(const Tensor& x);

/// An odd kernel at stride 1, keeping the map's size.
Tensor max_pool(const Tensor& x, int kernel);

Tensor upsample_nearest(const Tensor& x);

/// The x and y of the centre of each of a map's cells, [1, 2, height, width]. An exported model computes it for any
/// size.
Tensor cell_centres(const Tensor& map);

/// Rows `index`, [batch, n], of `table`, [batch, rows, columns]. The gradient is deterministic even if rows repeat.
Tensor take_rows(const Tensor& table, const Tensor& index);

/// Counts this thread's convolution arithmetic while it lives, a multiplication and an addition being two.
class FlopCounter {
 public:
  FlopCounter();
  double flops() const;

 private:
  double start_;
};

}  // namespace floret::ops
