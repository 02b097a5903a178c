#include "train/muon.hpp"

#include <bit>
#include <map>

namespace floret::training {
namespace {

// Newton and Schulz's iteration, with the odd quintic ax + bx³ + cx⁵ that Muon's authors chose for its steep start.
constexpr int newton_schulz_steps = 5;
constexpr double quintic_a = 3.4445;
constexpr double quintic_b = -4.7750;
constexpr double quintic_c = 2.0315;
/// Lets a matrix of zeros be normalised.
constexpr double least_matrix_norm = 1e-20;

/// Matrices with no more rows than this share a batch.
constexpr std::uint64_t least_batch_rows = 64;

/// With no more rows than columns, which is the cheaper way round for the iteration.
Tensor wide_view(const Tensor& stack) { return stack.size(1) > stack.size(2) ? stack.mT() : stack; }

double row_gain(const Tensor& stack) { return std::sqrt(std::max(1.0, 1.0 * stack.size(1) / stack.size(2))); }

/// Pads the matrices with zeros to one shape. The iteration leaves those at zero, so the result is the same.
void orthogonalise_together(const std::vector<Tensor>& stacks, at::ScalarType type) {
  std::int64_t count = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  for (const Tensor& stack : stacks) {
    count += stack.size(0);
    rows = std::max(rows, wide_view(stack).size(1));
    columns = std::max(columns, wide_view(stack).size(2));
  }
  const auto each_place = [&](const Tensor& batch, const auto& visit) {
    std::int64_t first = 0;
    for (const Tensor& stack : stacks) {
      const Tensor wide = wide_view(stack);
      visit(stack, batch.narrow(0, first, wide.size(0)).narrow(1, 0, wide.size(1)).narrow(2, 0, wide.size(2)));
      first += wide.size(0);
    }
  };
  const Tensor padded = stacks.front().new_zeros({count, rows, columns});
  each_place(padded, [](const Tensor& stack, const Tensor& place) { place.copy_(wide_view(stack)); });
  each_place(orthogonalised(padded, type), [](const Tensor& stack, const Tensor& place) {
    wide_view(stack).copy_(place);
    if (row_gain(stack) > 1) stack.mul_(row_gain(stack));
  });
}

}  // namespace

Tensor orthogonalised(const Tensor& matrices, at::ScalarType type) {
  if (matrices.size(1) > matrices.size(2)) return orthogonalised(matrices.mT(), type).mT();
  Tensor x = (matrices / (matrices.square().sum({1, 2}, true).sqrt() + least_matrix_norm)).to(type).contiguous();
  for (int step = 0; step < newton_schulz_steps; ++step) {
    const Tensor gram = x.bmm(x.mT());
    x = x.baddbmm(gram.baddbmm(gram, gram, quintic_b, quintic_c), x, quintic_a);
  }
  return x;
}

void orthogonalise(const std::vector<Tensor>& stacks, at::ScalarType type) {
  // A batch is some twenty launches, which cost a GPU more than the padding's arithmetic does.
  std::map<std::uint64_t, std::vector<Tensor>> batches;
  for (const Tensor& stack : stacks) {
    if (stack.is_cuda())
      batches[std::bit_ceil(std::max<std::uint64_t>(wide_view(stack).size(1), least_batch_rows))].push_back(stack);
    else
      stack.copy_(orthogonalised(stack, type)).mul_(row_gain(stack));
  }
  for (const auto& [rows, batch] : batches) orthogonalise_together(batch, type);
}

}  // namespace floret::training
