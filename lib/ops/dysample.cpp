#include "ops/dysample.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/dysample.hpp"
#include "ops/launch.hpp"
#include "ops/ops.hpp"
#include "ops/recorder.hpp"

namespace floret::ops {
namespace {

// Both forms take and return [batch, height, width, channels].

Tensor resample_plain(const Tensor& x, const Tensor& offsets) {
  const std::int64_t batch = x.size(0);
  const std::int64_t height = x.size(1);
  const std::int64_t width = x.size(2);
  const std::int64_t groups = offsets.size(3) / 8;
  // By axis, then [batch, height, sub-row, width, sub-column, group], which is the output's order.
  const Tensor moves = offsets.unflatten(3, {2, groups, 2, 2}).permute({3, 0, 1, 5, 2, 6, 4});
  const auto count = [&](std::int64_t n) { return at::arange(n, offsets.options().dtype(at::kLong)); };
  const Tensor xs = (moves[0] + count(width).view({-1, 1, 1})).nan_to_num().clamp(0, width - 1);
  const Tensor ys = (moves[1] + count(height).view({-1, 1, 1, 1, 1})).nan_to_num().clamp(0, height - 1);
  const Tensor left = xs.to(at::kLong);
  const Tensor top = ys.to(at::kLong);
  const Tensor right = (left + 1).clamp_max(width - 1);
  const Tensor bottom = (top + 1).clamp_max(height - 1);

  const Tensor table = x.reshape({batch, height * width * groups, -1});
  const auto at_corner = [&](const Tensor& row, const Tensor& column) {
    return take_rows(table, ((row * width + column) * groups + count(groups)).reshape({batch, -1}));
  };
  const Tensor along_x = (xs - left).reshape({batch, -1, 1}).to(x.scalar_type());
  const Tensor along_y = (ys - top).reshape({batch, -1, 1}).to(x.scalar_type());
  return at::lerp(at::lerp(at_corner(top, left), at_corner(top, right), along_x),
                  at::lerp(at_corner(bottom, left), at_corner(bottom, right), along_x), along_y)
      .view({batch, 2 * height, 2 * width, -1});
}

/// In operators that ONNX has. Takes and returns maps.
Tensor resample_by_grid(const Tensor& x, const Tensor& offsets) {
  const std::int64_t height = x.size(2);
  const std::int64_t width = x.size(3);
  const std::int64_t groups = offsets.size(1) / 8;
  const Tensor centres = to_nhwc(upsample_nearest(cell_centres(x)));
  const Tensor to_unit = 2 / at::tensor({width, height}).to(at::kFloat);
  const Tensor moves = at::pixel_shuffle(offsets, 2).unflatten(1, {2, groups}).permute({0, 2, 3, 4, 1}).flatten(0, 1);
  const Tensor sampled =
      at::grid_sampler(x.reshape({-1, x.size(1) / groups, height, width}), moves * to_unit + (centres * to_unit - 1),
                       /*bilinear*/ 0, /*border*/ 1, /*align_corners=*/false);
  return sampled.reshape({-1, x.size(1), 2 * height, 2 * width});
}

kernels::ResampleGeometry geometry_of(const Tensor& x, const Tensor& offsets, int span_on_gpu) {
  const int span = x.is_cuda() ? span_on_gpu : x.size(3);
  return {elements<float>(offsets), int(x.size(1)), int(x.size(2)), int(x.size(3)), int(offsets.size(3) / 8), span};
}

int group_width(const Tensor& x, const Tensor& offsets) { return x.size(3) / (offsets.size(3) / 8); }

/// Calls `work` with the place at which kernels take `x`'s channels.
template <class Work>
void with_place_type(const Tensor& x, const Tensor& offsets, const Work& work) {
  if (x.is_cuda() && group_width(x, offsets) % kernels::run_length == 0) return work(kernels::Run{});
  work(kernels::Element{});
}

/// Over the output. On the CPU an item is a whole pixel, and `rows` are what its threads share out.
template <class At, class Kernel>
void launch_resampling(const Tensor& x, std::int64_t rows, const Kernel& kernel) {
  const std::int64_t items = 4 * x.numel() / kernel.geometry.span;
  if constexpr (std::is_same_v<At, kernels::Run>)
    launch_on_gpu(x.device(), items, kernel);
  else
    launch(x.device(), rows, items / rows, kernel);
}

struct ResampleTuned : torch::autograd::Function<ResampleTuned> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& offsets) {
    context->save_for_backward({x, offsets});
    Tensor y = at::empty({x.size(0), 2 * x.size(1), 2 * x.size(2), x.size(3)}, x.options());
    with_element_type(x, [&]<class T>(T) {
      with_place_type(x, offsets, [&]<class At>(At) {
        const kernels::ResampleForward<T, At> kernel{geometry_of(x, offsets, At::channels), elements<T>(x),
                                                     elements<T>(y)};
        launch_resampling<At>(x, y.size(0) * y.size(1), kernel);
      });
    });
    return y;
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& offsets = saved[1];
    const Tensor dy = kernel_input(incoming[0]);
    // The largest gradient becomes 2^36 steps, which leaves room for 2^27 of them in a sum.
    const auto [lowest, highest] = at::aminmax(dy);
    const Tensor scale = 0x1p36 / at::maximum(-lowest, highest).to(at::kFloat).clamp_min(0x1p-80);
    const Tensor steps = at::zeros(x.sizes(), x.options().dtype(at::kLong));
    const Tensor d_offsets = at::empty_like(offsets);
    with_element_type(x, [&]<class T>(T) {
      // With an image to each thread, the CPU adds its input gradients without atomics.
      launch_resampling<kernels::Element>(
          x, x.size(0),
          kernels::ResampleInputGradient<T>{geometry_of(x, offsets, 1), elements<T>(dy), elements<float>(scale),
                                            elements<std::int64_t>(steps)});
      with_place_type(x, offsets, [&]<class At>(At) {
        launch_resampling<At>(
            x, x.size(0),
            kernels::ResampleOffsetGradient<T, At>{geometry_of(x, offsets, group_width(x, offsets)), elements<T>(x),
                                                   elements<T>(dy), elements<float>(d_offsets)});
      });
    });
    return {steps.to(at::kFloat).div_(scale).to(x.scalar_type()), d_offsets};
  }
};

}  // namespace

Tensor dysample(const Tensor& x, const Tensor& offsets) {
  if (Recorder::sees_operators()) return resample_by_grid(x, offsets);
  if (Recorder* recorder = Recorder::current())
    return recorder->record(
        {x, offsets}, [] { return Operation{{plan::Op::dysample}}; }, [&] { return upsample_nearest(x); });
  const Tensor moves = to_nhwc(offsets).to(at::kFloat).contiguous();
  if (device::PathScope::current() == device::Path::plain) return from_nhwc(resample_plain(to_nhwc(x), moves));
  return from_nhwc(ResampleTuned::apply(kernel_input(to_nhwc(x)), moves).to(x.scalar_type()));
}

}  // namespace floret::ops
