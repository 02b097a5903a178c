#include "ops/concatenation.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/visits.hpp"

namespace floret::ops {
namespace {

struct JoinInPlace : torch::autograd::Function<JoinInPlace> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, at::TensorList parts, const Tensor* whole,
                        const std::vector<bool>* is_claimed) {
    std::vector<std::int64_t> widths;
    std::int64_t first = 0;
    for (const Tensor& part : parts) {
      if (!(*is_claimed)[first]) whole->narrow(1, first, part.size(1)).copy_(part);
      first += widths.emplace_back(part.size(1));
    }
    context->saved_data["widths"] = widths;
    return whole->tensor_data();
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    std::vector<Tensor> parts = incoming[0].split_with_sizes(context->saved_data["widths"].toIntVector(), 1);
    parts.resize(parts.size() + 2);
    return parts;
  }
};

}  // namespace

Concatenation::Concatenation(const Tensor& map, std::int64_t channels, bool training) : is_claimed_(channels) {
  if (training && takes_kernels(map))
    whole_ = empty_map({map.size(0), channels, map.size(2), map.size(3)}, map.options());
}

Tensor Concatenation::claim(std::int64_t first, std::int64_t count) {
  if (!whole_.defined()) return {};
  Tensor place = whole_.narrow(1, first, count);
  if (!has_pixel_pitch(place)) return {};
  std::fill_n(is_claimed_.begin() + first, count, true);
  return place;
}

Tensor Concatenation::join(const std::vector<Tensor>& parts) const {
  return whole_.defined() ? JoinInPlace::apply(at::TensorList(parts), &whole_, &is_claimed_) : concat(parts);
}

}  // namespace floret::ops
