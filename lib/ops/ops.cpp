#include "ops/ops.hpp"

#include "kernels/input.hpp"
#include "ops/cpu_conv.hpp"
#include "ops/recorder.hpp"
#include "ops/side_conv.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

thread_local double counted_flops = 0;

/// Groups are a few channels wide, which convolution libraries run far slower than one dense kernel with zeros.
Tensor block_diagonal(const Tensor& weight, std::int64_t groups) {
  const std::int64_t channels = groups * weight.size(0);
  const std::int64_t kernel = weight.size(2);
  const Tensor blocks =
      at::eye(groups, weight.options()).view({groups, 1, 1, 1, groups, 1}) * to_nhwc(weight).unsqueeze(3);
  return from_nhwc(blocks.reshape({channels, kernel, kernel, channels}));
}

}  // namespace

Tensor input_from_bytes(const Tensor& rgb, at::ScalarType type) { return from_nhwc(rgb.to(type).mul_(1 / 255.0)); }

Tensor padded_input_from_bytes(const Tensor& rgb, at::ScalarType type) {
  Tensor input =
      empty_map({rgb.size(0), kernels::padded_input_channels, rgb.size(1), rgb.size(2)}, rgb.options().dtype(type));
  with_element_type(type, [&]<class T>(T) {
    launch_on_gpu(rgb.device(), rgb.numel() / 3,
                  kernels::ScaleBytes<T>{elements<std::uint8_t>(rgb), {elements<T>(input), true}});
  });
  return input;
}

Tensor padded_to_input(const Tensor& weight, std::int64_t channels) {
  if (weight.size(1) != 3 || channels != kernels::padded_input_channels) return weight;
  return from_nhwc(at::constant_pad_nd(to_nhwc(weight), {0, channels - 3}));
}

std::array<std::int64_t, 4> conv_shape(const Tensor& x, const Tensor& weight, const plan::ConvGeometry& geometry) {
  const auto side = [&](int axis) {
    const std::int64_t span = geometry.dilation * (weight.size(axis) - 1) + 1;
    return (x.size(axis) + 2 * geometry.padding - span) / geometry.stride + 1;
  };
  return {x.size(0), weight.size(0), side(2), side(3)};
}

Tensor uncounted_conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const plan::ConvGeometry& geometry) {
  const auto type = x.scalar_type();
  const auto [stride, padding, dilation, groups] = geometry;
  // This form takes cuDNN's switches as arguments, so a host program's global ones are neither read nor changed.
  return at::_convolution(x, weight.to(type), bias.defined() ? bias.to(type) : bias, {stride, stride},
                          {padding, padding}, {dilation, dilation}, /*transposed=*/false, {0, 0}, groups,
                          /*benchmark=*/false, /*deterministic=*/true, /*cudnn_enabled=*/true, /*allow_tf32=*/false);
}

Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const plan::ConvGeometry& geometry) {
  Tensor y;
  if (Recorder* recorder = Recorder::current()) {
    const auto describe = [&] { return Operation{{.op = plan::Op::conv, .geometry = geometry}, {weight, bias}}; };
    y = recorder->record({x}, describe, [&] { return empty_map(conv_shape(x, weight, geometry), x.options()); });
  } else {
    y = SideConvolutions::conv(x, weight, bias, geometry);
    if (!y.defined() && !bias.defined()) y = conv_on_cpu_kernels(x, weight, geometry);
  }
  if (!y.defined()) y = uncounted_conv(x, weight, bias, geometry);
  counted_flops += 2.0 * y.numel() * weight.numel() / weight.size(0);
  return y;
}

Tensor conv_each_group(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const std::int64_t groups = x.size(1) / weight.size(0);
  const plan::ConvGeometry same_size{.padding = static_cast<int>(weight.size(2) / 2)};
  if (Recorder::current()) return conv(x, block_diagonal(weight, groups), bias.repeat(groups), same_size);
  counted_flops += 2.0 * x.numel() * weight.numel() / weight.size(0);
  return uncounted_conv(x, block_diagonal(weight, groups), bias.repeat(groups), same_size);
}

Tensor sum_each_group(const Tensor& x, int groups) {
  const std::int64_t width = x.size(1) / groups;
  return uncounted_conv(x, block_diagonal(at::ones({width, width, 1, 1}, x.options()), groups), {}, {});
}

Tensor mean(const Tensor& x, at::IntArrayRef axes) {
  if (Recorder::sees_operators()) return x.mean(axes, true);
  // Taken this way, both the result and its gradient are channels-last.
  std::vector<std::int64_t> moved;
  for (const std::int64_t axis : axes) moved.push_back(axis - 1);
  return from_nhwc(to_nhwc(x).mean(moved, true));
}

Tensor affine(const Tensor& x, const Tensor& scale, const Tensor& shift) {
  return recorded(
      {x}, [&] { return Operation{{plan::Op::affine}, {scale, shift}}; },
      [&] { return at::addcmul(shift.view({-1, 1, 1}), x.to(at::kFloat), scale.view({-1, 1, 1})); });
}

Tensor activate(Tensor x, Activation activation) {
  switch (activation) {
    case Activation::silu:
      return x.requires_grad() ? at::silu(x) : at::silu_(x);
    case Activation::relu:
      return x.requires_grad() ? at::relu(x) : at::relu_(x);
    case Activation::none:
      break;
  }
  return x;
}

Tensor add(const Tensor& a, const Tensor& b) {
  return recorded({a, b}, [] { return Operation{{plan::Op::add}}; }, [&] { return a + b; });
}

Tensor concat(const std::vector<Tensor>& maps) {
  return recorded(
      maps, [] { return Operation{{plan::Op::concat}}; },
      [&] {
        // Joined this way, the result is channels-last even when a part is a slice.
        std::vector<Tensor> parts(maps.size());
        std::ranges::transform(maps, parts.begin(), to_nhwc);
        return from_nhwc(at::cat(parts, 3));
      });
}

std::vector<Tensor> halves(const Tensor& x) {
  if (Recorder::current()) {
    const int half = static_cast<int>(x.size(1) / 2);
    const auto from = [&](int first) {
      return recorded(
          {x}, [&] { return Operation{{.op = plan::Op::slice, .first_channel = first}}; },
          [&] { return x.narrow(1, first, half); });
    };
    return {from(0), from(half)};
  }
  const std::vector<Tensor> parts = to_nhwc(x).chunk(2, 3);
  return {from_nhwc(parts[0]), from_nhwc(parts[1].contiguous())};  // the second feeds a convolution, in both passes
}

Tensor max_pool(const Tensor& x, int kernel) {
  return recorded(
      {x}, [&] { return Operation{{.op = plan::Op::max_pool, .radius = kernel / 2}}; },
      [&] { return at::max_pool2d(x, kernel, 1, kernel / 2); });
}

Tensor upsample_nearest(const Tensor& x) {
  return recorded(
      {x}, [] { return Operation{{plan::Op::upsample}}; },
      [&] { return at::upsample_nearest2d(x, {2 * x.size(2), 2 * x.size(3)}); });
}

Tensor cell_centres(const Tensor& map) {
  const auto compute = [&] {
    const auto centres = [&](int axis) { return at::arange(0.5, map.size(axis), map.options().dtype(at::kFloat)); };
    return at::stack(at::meshgrid({centres(3), centres(2)}, "xy")).unsqueeze(0);
  };
  return recorded({map}, [] { return Operation{{plan::Op::centres}}; }, compute);
}

Tensor take_rows(const Tensor& table, const Tensor& index) {
  // On a GPU, gather's gradient uses floating-point atomics and embedding's does not. On the CPU, gather is faster.
  if (!table.is_cuda()) return table.gather(1, index.unsqueeze(2).expand({-1, -1, table.size(2)}));
  const Tensor first_rows = at::arange(table.size(0), index.options()).unsqueeze(1) * table.size(1);
  return at::embedding(table.flatten(0, 1), index + first_rows);
}

FlopCounter::FlopCounter() : start_(counted_flops) {}

double FlopCounter::flops() const { return counted_flops - start_; }

}  // namespace floret::ops
