#include "plan/plan.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace floret::plan {

Array Array::of(std::vector<std::int64_t> shape, std::vector<float> values) {
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  return {std::move(shape), {owner, owner->data()}};
}

std::span<const float> Array::values() const {
  if (!first) return {};
  return {first.get(), std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{})};
}

const Node* Plan::producer(int value) const {
  const auto found =
      std::ranges::find_if(nodes, [&](const Node& node) { return std::ranges::count(node.outputs, value); });
  return found == nodes.end() ? nullptr : &*found;
}

std::vector<const Node*> Plan::readers(int value) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes)
    if (std::ranges::count(node.inputs, value)) found.push_back(&node);
  return found;
}

bool Plan::is_output(int value) const { return std::ranges::count(outputs, value) != 0; }

}  // namespace floret::plan
