#include "ops/replayer.hpp"

namespace floret {

void Replayer::operator()(const std::vector<Tensor>& inputs) {
  std::vector<std::vector<std::int64_t>> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), [](const Tensor& input) { return input.sizes().vec(); });
  const auto [entry, is_new] = graphs_.try_emplace(shapes);
  if (is_new) return work_(inputs);

  Graph& graph = entry->second;
  if (!graph.replay) {
    for (const Tensor& input : inputs) graph.inputs.push_back(at::empty_like(input));
    graph.replay = recorder_([this, &graph] { work_(graph.inputs); });
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) graph.inputs[i].copy_(inputs[i]);
  graph.replay();
}

}  // namespace floret
