#include "eval/cpu/sparse_branch.hpp"

namespace floret::eval::cpu {

SparseBranch::SparseBranch(const std::vector<plan::Node>& convs, const MapView& input) : input_(input) {
  for (const plan::Node& conv : convs) {
    const int outputs = conv.weight.shape[0];
    const int inputs = conv.weight.values().size() / outputs;
    const plan::Node product{.op = plan::Op::conv,
                             .inputs = conv.inputs,
                             .weight = {{outputs, 1, 1, inputs}, conv.weight.first},
                             .bias = conv.bias,
                             .activation = conv.activation};
    const MapView patches{input.type, block_rows / 10, 10, inputs, inputs};
    const MapView block{&conv == &convs.back() ? at::kFloat : input.type, block_rows / 10, 10, outputs, outputs};
    stages_.push_back({conv.geometry.padding,
                       make_conv(product, {patches, block}),
                       patches,
                       block,
                       {},
                       std::vector<int>(input.pixels(), -1),
                       {}});
    patches_.resize(std::max<std::size_t>(patches_.size(), block_rows * inputs * input.element_bytes()));
  }
}

/// In the order of a kernel's taps; -1 stands for a cell beyond the map.
template <class Visit>
void SparseBranch::each_neighbour(int cell, int radius, const Visit& visit) const {
  const int row = cell / input_.width;
  const int column = cell % input_.width;
  for (int y = row - radius; y <= row + radius; ++y)
    for (int x = column - radius; x <= column + radius; ++x)
      visit(y < 0 || x < 0 || y >= input_.height || x >= input_.width ? -1 : y * input_.width + x);
}

void SparseBranch::evaluate(Stage& stage, const Stage* before) {
  const std::int64_t pixel_bytes = (before ? before->block.channels : input_.channels) * input_.element_bytes();
  const std::int64_t row_bytes = stage.block.channels * stage.block.element_bytes();
  stage.rows.resize((stage.cells.size() + block_rows) * row_bytes);
  stage.patches.data = patches_.data();
  for (std::size_t first = 0; first < stage.cells.size(); first += block_rows) {
    std::byte* to = patches_.data();
    for (std::size_t i = first; i < std::min(first + block_rows, stage.cells.size()); ++i) {
      each_neighbour(stage.cells[i], stage.radius, [&](int cell) {
        if (cell < 0)
          std::memset(to, 0, pixel_bytes);
        else
          std::memcpy(to, before ? &before->rows[before->row_of[cell] * pixel_bytes] : input_.data + cell * pixel_bytes,
                      pixel_bytes);
        to += pixel_bytes;
      });
    }
    stage.block.data = &stage.rows[first * row_bytes];
    stage.kernel({stage.patches, stage.block});
  }
}

Tensor SparseBranch::run(const std::vector<int>& cells) {
  stages_.back().cells = cells;
  for (std::size_t i = stages_.size() - 1; i-- > 0;) {
    Stage& stage = stages_[i];
    for (const int cell : stage.cells) stage.row_of[cell] = -1;
    stage.cells.clear();
    for (const int needed_by : stages_[i + 1].cells) {
      each_neighbour(needed_by, stages_[i + 1].radius, [&](int cell) {
        if (cell < 0 || stage.row_of[cell] >= 0) return;
        stage.row_of[cell] = static_cast<int>(stage.cells.size());
        stage.cells.push_back(cell);
      });
    }
  }
  for (std::size_t i = 0; i < stages_.size(); ++i) evaluate(stages_[i], i > 0 ? &stages_[i - 1] : nullptr);
  return at::from_blob(stages_.back().rows.data(), {std::ssize(cells), stages_.back().block.channels});
}

}  // namespace floret::eval::cpu
